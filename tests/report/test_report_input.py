"""Files as people save them, and files that are wrong."""

import gzip
import zlib

import pytest

from harness.folded import parse_folded
from harness.jprof import run_jprof

from .reporting import message, refusal, report, tiny_pprof

pytestmark = pytest.mark.sanitize

CLEAN = "main;café au lait 1200\nmain;x_[k] 3\n"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN.replace("\n", "\n\ufeff"),
        "\n\n" + CLEAN.replace("\n", "\n \t\n"),
        CLEAN.replace(" 1200", "\t1200\t").replace(" 3", "   3 "),
        CLEAN.replace("1200", "1.2e3").replace(" 3", " 3.000"),
        CLEAN.rstrip(),
        "# recorded in 2024\n" + CLEAN + "unused 0\n",
        gzip.compress(CLEAN.encode(), mtime=0),
    ],
    ids=["crlf", "cr", "bom", "blank", "tabs", "decimal", "unended", "comment", "gzip"],
)
def test_reads_like_a_clean_file(save, content):
    assert report(save("profile", content)) == CLEAN


def test_fractions_keep_their_total():
    result = run_jprof("report", input="".join(f"f{i} 0.25\n" for i in range(40)))
    assert parse_folded(result.stdout).total() == 10
    assert "rounded" in result.stderr


def test_large_counts_are_exact():
    assert report(input=f"a {2**61 + 1}\n") == f"a {2**61 + 1}\n"


def test_a_very_deep_stack(tmp_path):
    folded = ";".join(["f"] * 100_000) + " 1\n"
    report("-o", tmp_path / "deep.pb.gz", input=folded)
    assert report(tmp_path / "deep.pb.gz") == folded


def test_an_empty_file_says_so():
    result = run_jprof("report", input="")
    assert (result.returncode, result.stdout) == (0, "")
    assert "no samples" in result.stderr


@pytest.mark.parametrize(
    "line", ["a;b", "a;b many", "a -3", "a 1,5", "a nan", "a 0x10", "12", "a 1e30", "a \x1b[2J"]
)
def test_a_bad_line_is_named(save, line):
    complaint = refusal(save("bad.folded", f"a 1\r\n\r\n{line}\r\nb 2\r\n"))
    assert "bad.folded:3: " in complaint
    assert "\x1b" not in complaint


def test_totals_cannot_overflow_by_merging(save):
    path = save("big.folded", f"a {2**62 - 1}\n")
    assert "2^62" in refusal(path, path)


BAD_FILES = {
    "utf16.folded": (CLEAN.encode("utf-16"), "UTF-16"),
    "flight.jfr": (b"FLR\0\0\2\0\1", "JFR"),
    "empty.pb.gz": (b"", "truncated"),
    "cut.pb.gz": (gzip.compress(tiny_pprof())[:-5], "truncated"),
    "cut.folded.gz": (gzip.compress(CLEAN.encode())[:-5], "truncated"),
    "cut.pb": (tiny_pprof()[:-2], "truncated"),
    "dangling.pb": (tiny_pprof(location=2), "a location is missing"),
    "negative.pb": (tiny_pprof(value=-1), "negative"),
    "future.pb": (tiny_pprof((1000, message((1, 2)))), "version 2"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_is_named(save, name):
    content, cause = BAD_FILES[name]
    complaint = refusal(save(name, content))
    assert name in complaint
    assert cause in complaint.partition(name)[2]


def test_unreadable_paths(tmp_path):
    assert "No such file" in refusal(tmp_path / "missing")
    assert "Is a directory" in refusal(tmp_path)


def test_limits(save):
    mebibyte = zlib.compress(bytes(2**20), wbits=31)
    assert "256 MiB" in refusal(save("bomb.pb.gz", mebibyte * 4096))
    assert "16 MiB" in refusal(save("line.folded", b"a" * (17 * 2**20)))
    wide = message((1, 2), *[(4, message((1, 1)))] * 1000)
    deep = message((1, b"\2" * 1000), (2, 1))
    assert "131,072 frames" in refusal(save("deep.pb", tiny_pprof((4, wide), (2, deep))))


@pytest.mark.parametrize("name", ["PERFILE", "<?xml", "<!DOCTYPE"])
def test_a_first_frame_may_begin_like_another_format(save, name):
    assert report(save("odd.folded", f"{name};b 1\n")) == f"{name};b 1\n"
    assert "it is" in refusal(save("other.folded", f"{name} html>\n"))
