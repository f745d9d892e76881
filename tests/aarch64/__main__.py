"""Runs the oracle in an arm64 guest, and shows its wrong and incomplete stacks."""

import argparse
import shlex
import sys

from harness.jdks import LONG_TERM

from . import guest
from .trial import Trial


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tests/aarch64/run", description=__doc__)
    parser.add_argument("--jdk", type=int, nargs="+", default=LONG_TERM, help="major versions")
    parser.add_argument("--seed", type=int, default=1, help="which program to generate")
    parser.add_argument("--javac", action="store_true", help="check javac against its bytecode")
    parser.add_argument("--jvm", type=shlex.split, default=[], help="as in --jvm='-Xint -Xss2m'")
    parser.add_argument("--jprof", type=shlex.split, default=[], help="more flags for jprof")
    parser.add_argument("--seconds", type=float, default=8, help="by the guest's clock")
    parser.add_argument("--warmup", type=float, default=1, help="seconds before profiling")
    parser.add_argument("--kernel", default="4k", help="4k or 16k for Debian's, or a path")
    parser.add_argument("--cpu", default=guest.CPU, help="as QEMU names it")
    parser.add_argument("--show", type=int, default=5, help="stacks shown of each kind")
    parser.add_argument("--frames", type=int, default=8, help="innermost frames shown of each")
    return parser.parse_args()


def main() -> int:
    options = parse_arguments()
    met = True
    for major in options.jdk:
        trial = Trial(major, options.seconds, options.jvm, options.jprof)
        trial.kernel, trial.cpu = options.kernel, options.cpu
        trial.seed, trial.warmup = options.seed, options.warmup
        tally = trial.javac() if options.javac else trial.generated()
        print(f"jdk{major}: {tally.report(options.show, options.frames)}", flush=True)
        met &= tally.meets()
    return 0 if met else 1


sys.exit(main())
