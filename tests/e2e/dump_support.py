"""What the tests of thread dumps, cores and GDB share."""

import os
from pathlib import Path

from harness import ROOT, compile_c, start, start_java, wait_until
from harness.compile import JAVA_SOURCES, compile_jni
from harness.thread_dump import SMALL_JVM, SMALL_MALLOC, allow_core, kernel_core, need_kernel_cores
from oracle.scenarios import marked_line

CORE_OPTIONS = {"preexec_fn": allow_core, "env": {**os.environ, **SMALL_MALLOC}}
# Innermost first, from the inner JNI function down.
DEBUGGED_FRAMES = [
    ("Java_Debugged_leaf", None),
    ("Debugged.leaf", None),
    *((f"Debugged.{name}", marked_line("Debugged", name)) for name in ("inner", "outer", "up")),
    ("Java_Debugged_down", None),
    ("Debugged.down", None),
    ("Debugged.main", marked_line("Debugged", "main")),
]


def task_field(pid, name):
    """A line of /proc's status for each thread, by its id."""
    return {
        int(status.parent.name): status.read_text().split(f"\n{name}:")[1].split()[0]
        for status in Path(f"/proc/{pid}/task").glob("*/status")
    }


def wait_for_state(pid, state):
    wait_until(lambda: set(task_field(pid, "State").values()) == {state}, f"state {state}")


def start_sleepers(program=None, **popen):
    process = start([program or compile_c(ROOT / "tests/native/sleepers.c")], **popen)
    wait_for_state(process.pid, "S")
    return process


def start_stuck(jdk, *flags, **popen):
    return start_java(jdk, "Stuck", flags=[*SMALL_JVM, "-Xbatch", *flags], **popen)


def debugged_library(jdk):
    return compile_jni(JAVA_SOURCES / "debugged.c", jdk)


def crash_in_jni(jdk, folder):
    """The kernel's core, after the JVM's own handler has written its report and aborted."""
    need_kernel_cores()
    arguments = [debugged_library(jdk), "crash"]
    flags = [*SMALL_JVM, "-Xbatch"]
    with start_java(
        jdk, "Debugged", *arguments, flags=flags, ready=None, cwd=folder, **CORE_OPTIONS
    ) as jvm:
        jvm.wait()
    return kernel_core(folder)
