import os
import tempfile
from pathlib import Path

import pytest
from host import Host
from programs import burner

from harness import need, need_root, start, wait_until


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def busy():
    """The daemon's arguments for short windows of one small, busy process."""
    with start([burner()]) as process:
        yield ("-p", process.pid, "-F", 499, "--interval", "100ms")


@pytest.fixture
def idle():
    """The same for a process that adds no sample to the store."""
    with start(["sh", "-c", "echo ready; read line"]) as process:
        yield ("-p", process.pid, "-F", 1, "--interval", "100ms")


@pytest.fixture
def host():
    with Host() as shell:
        yield shell


@pytest.fixture
def cgroup():
    """A new folder of the cgroup v2 tree. What runs in it at the end is killed."""
    need_root()
    mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
    roots = [mount[1] for mount in mounts if mount[2] == "cgroup2"]
    need(roots, "cgroup v2")
    folder = Path(tempfile.mkdtemp(prefix="jprof-test-", dir=roots[0]))
    yield folder
    (folder / "cgroup.kill").write_text("1")
    wait_until(lambda: "populated 0" in (folder / "cgroup.events").read_text(), "an empty cgroup")
    for path, _, _ in os.walk(folder, topdown=False):
        os.rmdir(path)
