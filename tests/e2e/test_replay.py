"""Saving samples for a bug report, and walking them again with no JVM and no root."""

import array
import gzip
import json
import platform
import shutil
import stat
import subprocess

import pytest

from harness import (
    JPROF,
    ROOT,
    default_jdk,
    parse_folded,
    profile,
    run_jprof,
    start_java,
    user_mode,
)

CASE = ROOT / "tests/replay/jdk21-c2.json.gz"
NOBODY = 65534


@pytest.mark.sanitize
def test_saved_samples_replay_to_the_stacks_of_the_profile(tmp_path):
    with start_java(default_jdk(), "Spin") as jvm:
        flags = ["--lines", "--annotate", "--all-frames", "--save-samples", tmp_path / "cases"]
        run = profile("-p", jvm.pid, "-d", 1, "-F", 49, *flags)
    files = sorted((tmp_path / "cases").iterdir())
    replayed = parse_folded(run_jprof("replay", *files).stdout)
    assert len(files) == replayed.total() == run.stats["samples"] > 0
    assert set(replayed) == {user_mode(stack) for stack in run.stacks}
    assert stat.S_IMODE((tmp_path / "cases").stat().st_mode) == 0o700
    assert {stat.S_IMODE(file.stat().st_mode) for file in files} == {0o600}
    case = json.loads(gzip.decompress(files[0].read_bytes()))
    assert (case["jprof_replay"], case["arch"]) == (2, platform.machine())


def test_only_incomplete_samples_are_saved_for_a_report(tmp_path):
    with start_java(default_jdk(), "DeepStack", 5000, 0) as jvm:
        flags = ["--stack-limit", "16K", "--save-incomplete", tmp_path]
        run = profile("-p", jvm.pid, "-d", 1, "-F", 49, *flags)
    replayed = parse_folded(run_jprof("replay", *tmp_path.iterdir()).stdout)
    assert replayed.total() == run.stats["samples"] - run.stats["complete"] > 0
    assert "[incomplete: stack over the copy limit]" in {stack[0] for stack in replayed}


def test_replay_needs_no_root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("anyone")
    folder.chmod(0o755)
    shutil.copy(JPROF, folder)
    shutil.copy(CASE, folder)
    command = ["./jprof", "replay", CASE.name]
    output = subprocess.check_output(command, cwd=folder, user=NOBODY, text=True)
    assert ";call_stub;Oracle$Worker.run:" in output


def test_a_case_of_the_first_format_names_no_architecture_and_is_of_x86_64(tmp_path):
    case = json.loads(gzip.decompress(CASE.read_bytes()))
    assert case["jprof_replay"] == 1
    assert "arch" not in case
    (tmp_path / "named").write_text(json.dumps(case | {"jprof_replay": 2, "arch": "x86_64"}))
    first = run_jprof("replay", CASE).stdout
    assert ";call_stub;Oracle$Worker.run:" in first
    assert run_jprof("replay", tmp_path / "named").stdout == first


def rewritten(change):
    case = json.loads(gzip.decompress(CASE.read_bytes()))
    change(case)
    return json.dumps(case).encode()


@pytest.mark.sanitize
@pytest.mark.parametrize(
    ("content", "message"),
    [
        pytest.param(lambda: b"", "not a whole replay case", id="empty"),
        pytest.param(lambda: CASE.read_bytes()[:2000], "not a whole replay case", id="truncated"),
        pytest.param(lambda: gzip.compress(b" " * 2**27, 1), "at most 64 MiB", id="huge"),
        pytest.param(
            lambda: rewritten(lambda case: case.update(extra=[0] * 2**21)), "2^20 values", id="many"
        ),
        pytest.param(
            lambda: rewritten(lambda case: case.update(jprof_replay=3)), "later format", id="later"
        ),
        pytest.param(
            lambda: rewritten(lambda case: case.update(jprof_replay=2, arch="vax\x1b[2J")),
            "architecture 'vax', which this jprof does not know",
            id="architecture",
        ),
        pytest.param(
            lambda: rewritten(lambda case: case["jvm"]["layout"].update(nmethod_size=2**40)),
            "corrupt",
            id="layout",
        ),
    ],
)
def test_a_bad_case_is_refused_and_the_others_still_replay(tmp_path, content, message):
    (tmp_path / "bad").write_bytes(content())
    result = run_jprof("replay", tmp_path / "bad", CASE)
    assert result.returncode == 1
    assert message in result.stderr
    assert parse_folded(result.stdout).total() == 1


@pytest.mark.sanitize
def test_any_number_but_zero_is_true_in_a_case(tmp_path):
    stacks = []
    for number in (1, 118, 256):
        case = json.loads(gzip.decompress((CASE.parent / "jdk21-virtual.json.gz").read_bytes()))
        case["jvm"]["frames_lack_mirror"] = number
        (tmp_path / "case").write_text(json.dumps(case))
        stacks.append(run_jprof("replay", tmp_path / "case").stdout)
    assert stacks[0] == stacks[1] == stacks[2] != ""


def test_a_native_frame_of_any_kind_leaves_a_case_complete(tmp_path):
    case = json.loads(gzip.decompress(CASE.read_bytes()))
    sites = case["native_sites"]
    for kind in range(16):
        for frame in (frame for site in sites for frame in site["frames"]):
            frame.update(kind=kind, flags=0, name="native_name")
        (tmp_path / "case").write_text(json.dumps(case))
        replayed = run_jprof("replay", tmp_path / "case").stdout
        assert "native_name" in replayed
        assert "[incomplete" not in replayed


@pytest.mark.sanitize
def test_frozen_frames_that_lead_in_a_circle(tmp_path):
    case = json.loads(gzip.decompress((CASE.parent / "jdk21-virtual.json.gz").read_bytes()))
    first, second = (array.array("q", bytes.fromhex(each["bytes"])) for each in case["chunks"])
    # An interpreted frame gives its compiled caller an SP that wraps around address 0.
    second[10], second[12] = -15, first[7]
    case["chunks"] = [{"address": 0, "bytes": second.tobytes().hex(), "holes": ""}]
    (tmp_path / "case").write_text(json.dumps(case))
    assert "[incomplete: frozen frames]" in run_jprof("replay", tmp_path / "case").stdout
