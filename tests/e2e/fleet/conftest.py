import pytest
from host import Host
from programs import burner

from harness import start
from harness.cgroup import temporary_cgroup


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
    with temporary_cgroup() as folder:
        yield folder
