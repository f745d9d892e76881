"""What a test or a benchmark cannot run without."""

import os
import shutil
import unittest


class Missing(unittest.SkipTest):
    """The machine lacks something. pytest and the benchmark runner report it as a skip."""


def need(condition: object, what: str) -> None:
    """Skips unless `condition` holds. Under CI=true it fails instead: CI skips nothing."""
    if condition:
        return
    if os.environ.get("CI") == "true":
        raise AssertionError(f"CI must provide {what}")
    raise Missing(f"needs {what}")


def need_root() -> None:
    need(os.geteuid() == 0, "root")


def need_program(name: str) -> str:
    """The program's path."""
    path = shutil.which(name)
    need(path, f"the program {name}")
    return str(path)
