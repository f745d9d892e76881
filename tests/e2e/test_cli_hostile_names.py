"""A process chooses its names, and none of them may drive the terminal or forge a line."""

import re
import shutil

import pytest
from test_cli_terminal import Terminal

from harness import ROOT, compile_c, start
from harness.compile import run_tool

pytestmark = pytest.mark.sanitize

# Clears the screen, sets the title, starts a line, overwrites it, and reverses the text.
HOSTILE = "a\x1b[2J\x1b]0;b\a\nc\rd\x9b2J\u202ee"
SHOWN = "a?[2J?]0;b??c?d?2J?e"


def library(*flags):
    return compile_c(ROOT / "tests/native/chain.c", "-g", "-shared", "-fPIC", *flags)


def start_host(library_path):
    host = compile_c(ROOT / "tests/native/library_host.c")
    return start([HOSTILE, library_path], executable=host)


@pytest.fixture
def impostor(tmp_path):
    """Passes for a JVM, and has the hostile name as its main class and as its version."""
    libjvm = tmp_path / "libjvm.so"
    libjvm.write_bytes(library().read_bytes() + f"JRE ({HOSTILE}), built on ".encode())
    with start_host(libjvm) as process:
        yield process


def lines_of(terminal, status=0):
    lines = terminal.screen(status)
    assert not re.search("\x1b\\[2J|\x1b]|[\a\x9b\u202e]", terminal.text)
    return [line.split() for line in lines]


def test_list(impostor, tmp_path):
    with Terminal("list", cwd=tmp_path) as terminal:
        rows = lines_of(terminal)
    assert [str(impostor.pid), "root", SHOWN, SHOWN] in [row[:4] for row in rows]


def test_doctor(impostor, tmp_path):
    with Terminal("doctor", "-p", impostor.pid, cwd=tmp_path) as terminal:
        lines = lines_of(terminal, status=1)
    assert f"ok process {SHOWN} (pid {impostor.pid}) can be read".split() in lines


def test_doctor_repeats_a_name_that_it_cannot_find(tmp_path):
    with Terminal("doctor", "-p", f"no-{HOSTILE}", cwd=tmp_path) as terminal:
        last = lines_of(terminal, status=1)[-1]
    assert last[:2] == ["FAIL", "process"]
    assert f"no-{SHOWN}" in " ".join(last)


def test_a_warning_about_a_file(tmp_path):
    """A debug link's name is the library's own to choose, and the kernel does not escape it."""
    stripped, debug_file = tmp_path / "libchain.so", tmp_path / HOSTILE
    run_tool("objcopy", "--only-keep-debug", library(), debug_file)
    run_tool("objcopy", "--strip-all", f"--add-gnu-debuglink={debug_file}", library(), stripped)
    shutil.copy(library("-O1"), debug_file)
    with (
        start_host(stripped) as target,
        Terminal("-p", target.pid, "-F", 999, "-o", "out.folded", cwd=tmp_path) as terminal,
    ):
        terminal.expect("until Ctrl-C")
        terminal.expect("does not match")
        terminal.press(b"\x03")
        lines = [" ".join(words) for words in lines_of(terminal)]
    assert any(line.startswith(f"jprof: profiling {SHOWN} (pid") for line in lines)
    warning = f"jprof: warning: the debug file {tmp_path}/{SHOWN} does not match"
    assert any(line.startswith(warning) for line in lines), lines
