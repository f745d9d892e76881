"""Folders of the cgroup v2 tree."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .process import wait_until
from .requirements import need, need_root


@contextlib.contextmanager
def temporary_cgroup() -> Iterator[Path]:
    """Whatever still runs in it at the end is killed."""
    need_root()
    mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
    roots = [mount[1] for mount in mounts if mount[2] == "cgroup2"]
    need(roots, "cgroup v2")
    folder = Path(tempfile.mkdtemp(prefix="jprof-test-", dir=roots[0]))
    try:
        yield folder
    finally:
        (folder / "cgroup.kill").write_text("1")
        events = folder / "cgroup.events"
        wait_until(lambda: "populated 0" in events.read_text(), "an empty cgroup")
        for path, _, _ in os.walk(folder, topdown=False):
            os.rmdir(path)


def in_cgroup(folder: Path) -> tuple[object, ...]:
    """The start of a command that runs in this cgroup, which is made if need be."""
    folder.mkdir(parents=True, exist_ok=True)
    return ("sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', folder)
