"""Where output goes, and what a failure leaves."""

import os
import resource
import subprocess

import pytest

from harness.paths import JPROF
from harness.requirements import need_root

from .reporting import refusal, report

SMALL = "a;b 1\n"
LARGE = "".join(f"main;function{i * 7919 % 100_003} {i + 1}\n" for i in range(20_000))
NOBODY = 65534


@pytest.mark.parametrize("extension", ["folded", "pb.gz", "html"])
def test_a_failed_write_leaves_the_file_as_it_was(save, extension):
    path = save(f"kept.{extension}", "precious")

    def limit_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    assert "File too large" in refusal("-o", path, input=LARGE, preexec_fn=limit_size)
    assert path.read_text() == "precious"
    assert list(path.parent.iterdir()) == [path]


def test_a_full_device_does_not_stop_the_other_outputs(tmp_path):
    assert "No space" in refusal("-o", "/dev/full", "-o", tmp_path / "a.txt", input=SMALL)
    assert (tmp_path / "a.txt").read_text() == SMALL


def test_outputs_are_checked_first(tmp_path):
    (tmp_path / "folder.svg").mkdir()
    (tmp_path / "loop.svg").symlink_to("loop.svg")
    for name, cause in [("no/a.svg", "folder"), ("folder.svg", "directory"), ("loop.svg", "links")]:
        complaint = refusal("missing.folded", "-o", tmp_path / name)
        assert cause in complaint.partition(name)[2]


def test_replacing_keeps_links_and_permissions(tmp_path):
    link, real = tmp_path / "link.folded", tmp_path / "real"
    link.symlink_to("real")
    report("-o", link, input="first 1\n")
    real.chmod(0o640)
    report(link, "-", "-o", link, input=SMALL)
    assert link.is_symlink()
    assert (real.read_text(), real.stat().st_mode & 0o777) == (SMALL + "first 1\n", 0o640)


def test_dev_stdout_appends(save):
    path = save("log", "before\n")
    with path.open("a") as log:
        command = [JPROF, "report", "-o", "/dev/stdout"]
        subprocess.run(command, input=SMALL.encode(), stdout=log, check=True)
    assert path.read_text() == "before\n" + SMALL


def test_a_fifo_is_written_in_place(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    with open(os.open(tmp_path / "fifo", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        report("-o", tmp_path / "fifo", input=SMALL)
        assert reader.read() == SMALL


def test_a_closed_pipe_is_no_failure(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = [JPROF, "report", "-o", "-", "-o", tmp_path / "a.folded"]
    subprocess.run(command, input=SMALL.encode(), stdout=writer, check=True)
    os.close(writer)
    assert (tmp_path / "a.folded").read_text() == SMALL


def test_the_user_behind_sudo_owns_the_file(tmp_path):
    need_root()
    path = tmp_path / "a.folded"
    report("-o", path, input=SMALL, env={"SUDO_UID": "1234", "SUDO_GID": "567"})
    assert (path.stat().st_uid, path.stat().st_gid) == (1234, 567)


def test_root_does_not_follow_another_users_link(save, tmp_path):
    need_root()
    target, link = save("target", "precious"), tmp_path / "a.folded"
    link.symlink_to(target)
    os.lchown(link, NOBODY, NOBODY)
    assert "Permission denied" in refusal("-o", link, input=SMALL, env={})
    assert target.read_text() == "precious"


def test_nor_such_a_link_to_a_folder_or_a_device(save, tmp_path):
    need_root()
    target = save("target.folded", "precious")
    for name, leads_to, rest in [
        ("folder", tmp_path, "/target.folded"),
        ("device", os.devnull, ""),
    ]:
        link = tmp_path / name
        link.symlink_to(leads_to)
        os.lchown(link, NOBODY, NOBODY)
        assert "give the real path" in refusal("-o", f"{link}{rest}", input=SMALL, env={})
        assert target.read_text() == "precious"
    os.lchown(tmp_path / "folder", 0, 0)
    report("-o", tmp_path / "folder/folder/target.folded", input=SMALL)
    assert target.read_text() == SMALL


def test_needs_no_root():
    unprivileged = {"user": NOBODY} if os.geteuid() == 0 else {}
    # The build may be in a folder that nobody else can enter.
    with JPROF.open("rb") as program:
        command = [f"/proc/self/fd/{program.fileno()}", "report"]
        shown = subprocess.check_output(
            command, input=SMALL, text=True, pass_fds=[program.fileno()], **unprivileged
        )
    assert shown == SMALL
