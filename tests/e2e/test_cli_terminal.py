"""What a person at a terminal sees."""

import contextlib
import os
import pty
import re
import subprocess
import termios
import threading

import pytest
from cli_support import TRUST_LINE, burner_program, let_burn, start_burner

from harness import JPROF, need_root, wait_until

COLOUR = re.compile(r"\x1b\[[\d;]*m")


class Terminal:
    """jprof as the foreground job of a pseudo-terminal."""

    def __init__(self, *args, cwd, columns=100, stdout=None, **environment):
        need_root()
        self.keyboard, device = pty.openpty()
        termios.tcsetwinsize(device, (24, columns))
        self.received = b""
        self.popen = subprocess.Popen(
            ["setsid", "--ctty", JPROF, *map(str, args)],
            stdin=device,
            stdout=stdout or device,
            stderr=device,
            cwd=cwd,
            env={"PATH": os.environ["PATH"], "TERM": "xterm", **environment},
        )
        os.close(device)
        self.reader = threading.Thread(target=self.read, daemon=True)
        self.reader.start()

    def read(self):
        with contextlib.suppress(OSError):
            while chunk := os.read(self.keyboard, 4096):
                self.received += chunk

    @property
    def text(self):
        return self.received.decode(errors="replace")

    def expect(self, pattern):
        return wait_until(lambda: re.search(pattern, self.text), pattern)

    def press(self, keys):
        os.write(self.keyboard, keys)

    def screen(self, status=0):
        """Waits for the end. The lines that stay visible, once carriage returns have acted."""
        assert self.popen.wait(120) == status, self.text
        self.reader.join()
        lines = []
        for line in COLOUR.sub("", self.text).split("\n"):
            shown = ""
            for part in line.split("\r"):
                shown = part + shown[len(part) :]
            lines.append(shown.rstrip())
        return [line for line in lines if line]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.popen.kill()
        self.popen.wait()
        os.close(self.keyboard)


def watch(tmp_path, **options):
    """Profiles a burner until Ctrl-C. Gives all that was sent, and what stays on the screen."""
    with (
        start_burner() as burner,
        Terminal("-p", burner.pid, "-F", 999, cwd=tmp_path, **options) as terminal,
    ):
        terminal.expect("profiling")
        let_burn(burner.pid)
        terminal.expect(r"\r +\d+ s: [1-9]\d* samples")
        terminal.press(b"\x03")
        screen = terminal.screen()
        return terminal.text, screen


@pytest.mark.sanitize
def test_progress_gives_way_to_methods_files_and_the_verdict(tmp_path):
    text, screen = watch(tmp_path)
    files = sorted(path.name for path in tmp_path.iterdir())
    assert [os.path.splitext(name)[1] for name in files] == [".folded", ".html"]
    hottest = next(index for index, line in enumerate(screen) if "first_life" in line)
    assert all(screen.index(f"jprof: wrote {name}") > hottest for name in files)
    assert re.fullmatch(TRUST_LINE, screen[-1])
    assert not any("Ctrl-C saves" in line for line in screen)
    assert COLOUR.search(text)


def test_no_color_and_a_narrow_terminal(tmp_path):
    text, _ = watch(tmp_path, columns=40, NO_COLOR="1")
    assert "\x1b" not in text
    assert max(map(len, re.findall(r"\r( +\d+ s: [^\r]*)", text))) < 40


def test_redirected_stdout_gets_the_stacks(tmp_path):
    with (tmp_path / "stacks").open("w") as stacks:
        text, _ = watch(tmp_path, stdout=stacks)
    assert "first_life" not in text
    assert "main;first_life " in (tmp_path / "stacks").read_text()
    assert len(list(tmp_path.iterdir())) == 1


def test_ctrl_c_ends_the_command_and_saves(tmp_path):
    with Terminal("-F", 999, "--", burner_program(), cwd=tmp_path) as terminal:
        let_burn(int(terminal.expect(r"ready (\d+)\s")[1]))
        terminal.press(b"\x03")
        screen = terminal.screen(status=130)
    assert any("first_life" in line for line in screen)
    assert re.fullmatch(TRUST_LINE, screen[-1])
    assert "first_life" in next(tmp_path.glob("*.folded")).read_text()


def test_ctrl_backslash_is_left_to_the_command(tmp_path):
    script = "trap 'echo dump' QUIT; echo ready; until read x; do :; done"
    with Terminal("--stats", "stats", "--", "sh", "-c", script, cwd=tmp_path) as terminal:
        terminal.expect("ready")
        terminal.expect("profiling")
        terminal.press(b"\x1c")
        terminal.press(b"\n")
        terminal.screen()
    assert terminal.text.count("dump\r") == 1
    assert '"ended_by": "target"' in (tmp_path / "stats").read_text()
