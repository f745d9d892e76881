"""The native programs that these tests profile."""

from pathlib import Path

from harness import compile_c

HERE = Path(__file__).parent


def burner(name="burn", *flags, compiler="gcc"):
    """The program `name`, which spends its time in a function of that name."""
    return compile_c(HERE / "burn.c", f"-DNAME={name}", *flags, name=name, compiler=compiler)


def in_cgroup(folder):
    """The start of a command that runs in this cgroup."""
    folder.mkdir(parents=True, exist_ok=True)
    return ("sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', folder)
