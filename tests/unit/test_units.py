"""Runs each cmocka program of this folder, from the repository's root."""

import subprocess
from pathlib import Path

import pytest

from harness import BUILD, ROOT

PROGRAMS = sorted(source.stem for source in Path(__file__).parent.glob("*_test.c"))


@pytest.mark.sanitize
@pytest.mark.parametrize("name", PROGRAMS)
def test_unit(name):
    subprocess.run([BUILD / "tests" / name], cwd=ROOT, timeout=300, check=True)
