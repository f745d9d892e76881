import subprocess

import pytest

from harness.paths import BUILD


@pytest.fixture
def save(tmp_path):
    """Writes a file and returns its path."""

    def write(name, content):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def example(save):
    return save("example.pb.gz", subprocess.check_output(BUILD / "tests/example_profile"))
