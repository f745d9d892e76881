"""Other programs read jprof's files, and jprof reads theirs."""

import base64
import json
import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import default_jdk, profile, start_java
from harness.browser import run_script, start_browser
from harness.folded import Folded, parse_folded
from harness.paths import ROOT
from harness.process import wait_until
from harness.requirements import need, need_program

from .reporting import EXAMPLE_FOLDED, message, report

FLAMEGRAPH = Path("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")
SPEEDSCOPE = ROOT / "node_modules/speedscope/dist/release/index.html"

# A name in a file; as jprof shows it; and in folded output, where that differs again.
HOSTILE = [
    (b"two words", "two words", None),
    (b"semi;colon", "semi;colon", "semi|colon"),
    (b'"it\'s" \\n%s', '"it\'s" \\n%s', None),
    (b"</script><b>&", "</script><b>&", None),
    (b"a\x1b[2J\0\r\nb\xff", "a?[2J???b?", None),
    ("🔥 é".encode(), "🔥 é", None),
    (b"worker 7", "worker 7", "worker_7"),
    (b"version 1.5", "version 1.5", "version_1.5"),
    (b"# hash", "# hash", "#_hash"),
    (b"#", "#", "_"),
    (b"\xef\xbb\xbf# mark", "\ufeff# mark", "___# mark"),
]
HOSTILE_FOLDED = Folded({(new or name,): 100 + i for i, (_, name, new) in enumerate(HOSTILE)})


@pytest.fixture
def hostile(save):
    fields = [(1, message((1, 1), (2, 2))), (6, b""), (6, b"samples"), (6, b"count")]
    for i, (name, _, _) in enumerate(HOSTILE, 1):
        fields += [
            (6, name),
            (5, message((1, i), (2, 2 + i))),
            (4, message((1, i), (4, message((1, i))))),
            (2, message((1, i), (2, 99 + i))),
        ]
    return save("hostile.pb", message(*fields))


def convert(path, extension, *flags):
    converted = path.with_name(f"converted.{extension}")
    report(path, "-o", converted, *flags)
    return converted


def go_tool(*args, **options):
    command = [need_program("go"), "tool", *map(str, args)]
    return subprocess.check_output(command, encoding="utf-8", **options)


def go_stacks(path, *flags):
    traces = go_tool("pprof", "-traces", "-symbolize=none", *flags, path)
    stacks = Folded()
    for trace in re.split(r"-{11}\+-+\n", traces)[1:-1]:
        lines = [line for line in trace.splitlines() if ":  " not in line]
        value = int(re.match(r" *(\d+)", lines[0])[1])
        frames = [re.sub(r"^ *(\d\w*)?   | \(inline\)$", "", line) for line in lines]
        stacks[tuple(reversed(frames))] += value
    return Folded(+stacks)


def svg_titles(svg):
    return [title.text for title in ElementTree.fromstring(svg).findall(".//{*}title")]


def flamegraph(folded):
    need(FLAMEGRAPH.exists(), "libdevel-nytprof-perl")
    drawn = subprocess.run(
        ["perl", FLAMEGRAPH], input=folded.encode(), capture_output=True, check=True
    )
    assert not drawn.stderr
    return svg_titles(drawn.stdout)


def test_flamegraph_pl(example):
    titles = flamegraph(report(example, "--threads", "--lines"))
    assert "all (100 samples, 100%)" in titles
    assert "[worker 7 tid=44] (45 samples, 45.00%)" in titles


def test_flamegraph_pl_draws_a_diff(save):
    diff = report("--base", save("old.folded", "a 10\nb 30\n"), input="a 3\nb 1\n")
    assert "a (3 samples, 75.00%; +50.00%)" in flamegraph(diff)


def test_hostile_names_stay_text(hostile):
    folded = report(hostile)
    assert parse_folded(folded) == HOSTILE_FOLDED
    assert report(input=folded) == folded
    assert f"all ({HOSTILE_FOLDED.total():,} samples, 100%)" in flamegraph(folded)

    shown = Folded({(name,): 100 + i for i, (_, name, _) in enumerate(HOSTILE)})
    assert go_stacks(convert(hostile, "pb.gz")) == shown
    table = report(hostile, "--top", 99).splitlines()[1:]
    assert {(row.split(maxsplit=3)[3],) for row in table} == set(shown)
    titles = svg_titles(convert(hostile, "svg").read_bytes())
    assert all(any(name in title for title in titles) for (name,) in shown)
    assert "</script><b>" not in convert(hostile, "html").read_text()


def test_go_pprof_sees_the_same_stacks(example):
    assert go_stacks(example, "-sample_index=samples") == parse_folded(EXAMPLE_FOLDED)
    assert go_stacks(example, "-unit=ms").total() == 1000
    assert go_stacks(example, "-sample_index=alloc_space", "-unit=B").total() == 3 * 2**20
    flags = ["--threads", "--all-frames", "--sig", "--dot"]
    everything = go_stacks(convert(example, "pb.gz", *flags), "-sample_index=samples")
    assert everything == parse_folded(report(example, *flags))


def test_go_pprof_sees_inlining_mappings_and_labels(example):
    raw = go_tool("pprof", "-raw", example)
    assert re.search(r"HashMap.get Source.java:556.*\n +app/Server.serve Source.java:20", raw)
    assert re.search(r"Main.main Source.java:7.*\n +\d+: ", raw)
    assert "/usr/lib/libcodec.so c0dec0de [FN][FL][LN][IN]" in raw
    assert "pid:[42] thread:[worker 7] tid:[44]" in raw
    assert "Period: 10000000" in raw


def test_go_pprof_sees_groups(example):
    flags = ["--group-by", "pid", "--group-by", "tid"]
    grouped = convert(example, "pb.gz", *flags)
    assert go_stacks(grouped, "-sample_index=samples") == parse_folded(report(example, *flags))
    assert report(grouped) == EXAMPLE_FOLDED


def test_the_first_mapping_is_the_program_and_never_a_library(example, save):
    script = "sh 1 1.000000: 1 cpu-clock:\n\t1 write (/lib/libc.so.6)\n\t2 main (/bin/shop)\n"
    converted = convert(save("out.perf", script), "pb.gz")
    assert go_tool("pprof", "-top", "-symbolize=none", converted).startswith("File: shop\n")
    assert "File:" not in go_tool("pprof", "-top", "-symbolize=none", example)


def test_a_recording_is_the_same_in_every_format(tmp_path):
    saved = tmp_path / "spin.pb.gz"
    with start_java(default_jdk(), "Spin") as jvm:
        for _ in range(30):
            stacks = profile("-p", jvm.pid, "-d", 0.5, "-F", 999, "--threads", "-o", saved).stacks
            if "Spin.hot" in stacks.frames():
                break
    assert "Spin.hot" in stacks.frames()
    assert parse_folded(report(saved, "--threads")) == stacks
    assert go_stacks(saved, "-sample_index=samples").total() == stacks.total()


def test_a_file_that_go_pprof_rewrote_still_reads(example, tmp_path):
    go_tool("pprof", "-proto", "-output", tmp_path / "rewritten", example)
    assert report(tmp_path / "rewritten") == EXAMPLE_FOLDED


def test_reads_a_profile_that_go_wrote(save, tmp_path):
    functions = (f"func F{i}(a []int) int {{ return a[{i}] / a[0] }}\n" for i in range(2000))
    source = save("work.go", "package work\n" + "".join(functions))
    go_tool("compile", "-p", "work", "-cpuprofile", "cpu", source, cwd=tmp_path)
    stacks = parse_folded(report(tmp_path / "cpu"))
    assert "cmd/compile/internal/ssa.Compile" in stacks.frames()
    theirs = go_stacks(tmp_path / "cpu", "-sample_index=samples")
    assert stacks.total() == theirs.total()
    # Names of generic functions and of structs may hold a semicolon, and pprof shortens them.
    assert stacks.matching(r"^[^[{]*$") == theirs.matching(r"^[^[{]*$")


# Speedscope has no library interface: its page loads a file, and exports what it understood.
CATCH_EXPORT = """
    URL.createObjectURL = (blob) => blob.text().then((text) => { window.exported = text; });
    HTMLAnchorElement.prototype.click = () => {};
    const save = { key: "s", ctrlKey: true, bubbles: true };
    document.body.dispatchEvent(new KeyboardEvent("keydown", save));
    return window.exported;
"""


def speedscope_stacks(browser, path):
    loader = path.with_name(f"{path.name}.js")
    content = base64.b64encode(path.read_bytes()).decode()
    loader.write_text(f"speedscope.loadFileFromBase64('{path.name}', '{content}')")
    browser.get("about:blank")
    browser.get(f"{SPEEDSCOPE.as_uri()}#localProfilePath={loader}")
    wait_until(lambda: run_script(browser, CATCH_EXPORT), "speedscope's export")
    exported = json.loads(run_script(browser, "return window.exported"))
    names = [frame["name"] for frame in exported["shared"]["frames"]]
    (loaded,) = exported["profiles"]
    stacks, stack, now = Folded(), (), 0
    for event in loaded["events"]:
        stacks[stack] += event["at"] - now
        stack = (*stack, names[event["frame"]]) if event["type"] == "O" else stack[:-1]
        now = event["at"]
    return Folded(+stacks)


def test_speedscope(example, hostile):
    need(SPEEDSCOPE.exists(), "speedscope (npm ci)")
    with start_browser("--enable-unsafe-swiftshader") as browser:
        folded = speedscope_stacks(browser, convert(example, "folded"))
        assert folded == parse_folded(EXAMPLE_FOLDED)
        assert speedscope_stacks(browser, example).total() == 10**9
        assert speedscope_stacks(browser, convert(hostile, "folded")) == HOSTILE_FOLDED
        pprof = speedscope_stacks(browser, convert(hostile, "pb.gz"))
        assert pprof.total() == HOSTILE_FOLDED.total()
