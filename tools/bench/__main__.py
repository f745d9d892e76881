"""Runs the named benchmarks, or all of them."""

import argparse
import importlib
import pkgutil
import sys
import time
import traceback

from harness import Missing

from . import benchmarks


def run_benchmark(name: str) -> bool:
    module = importlib.import_module(f"{benchmarks.__name__}.{name}")
    print(f"\n## {name}: {(module.__doc__ or '').splitlines()[0]}\n", flush=True)
    started = time.monotonic()
    try:
        module.run()
    except Missing as reason:
        print(f"skipped: {reason}")
    except Exception:
        traceback.print_exc()
        return False
    print(f"\n({time.monotonic() - started:.0f} s)", flush=True)
    return True


def main() -> int:
    known = [module.name for module in pkgutil.iter_modules(benchmarks.__path__)]
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(known))
    names = parser.parse_args().names or known
    if unknown := set(names) - set(known):
        parser.error(f"no benchmark {', '.join(sorted(unknown))}; choose from {', '.join(known)}")
    failed = [name for name in names if not run_benchmark(name)]
    if failed:
        print(f"\nfailed: {', '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


sys.exit(main())
