"""What tests and benchmarks share: JDKs, target programs, and jprof itself.

For example:

    with start_java(jdk, "Spin") as jvm:
        run = profile("-p", jvm.pid, "-d", 1, "-F", 999)
    assert run.stacks.share(lambda stack: "Spin.hot" in stack) > 0.9
"""

import os

from .compile import compile_c, compile_java
from .folded import UNRESOLVED, Folded, Stack, incomplete_reason, parse_folded, user_mode
from .jdks import Jdk, all_jdks, default_jdk, find_jdk, installed_jdks
from .jprof import Profiler, Run, profile, profile_until, report_stacks, run_jprof
from .paths import BUILD, JPROF, ROOT
from .process import Process, java_command, start, start_java, wait_until
from .requirements import Missing, need, need_program, need_root
from .workloads import WORKLOADS, start_workload

# Behind sudo, jprof would run each command as that user, who cannot write in root's folders.
for _name in ("SUDO_UID", "SUDO_GID"):
    os.environ.pop(_name, None)

__all__ = [
    "BUILD",
    "JPROF",
    "ROOT",
    "UNRESOLVED",
    "WORKLOADS",
    "Folded",
    "Jdk",
    "Missing",
    "Process",
    "Profiler",
    "Run",
    "Stack",
    "all_jdks",
    "compile_c",
    "compile_java",
    "default_jdk",
    "find_jdk",
    "incomplete_reason",
    "installed_jdks",
    "java_command",
    "need",
    "need_program",
    "need_root",
    "parse_folded",
    "profile",
    "profile_until",
    "report_stacks",
    "run_jprof",
    "start",
    "start_java",
    "start_workload",
    "user_mode",
    "wait_until",
]
