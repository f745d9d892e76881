"""`--requests` and `--slower-than`, against what a program measured of its own requests."""

import re
import subprocess
from collections import defaultdict
from dataclasses import dataclass

import pytest

from harness import JPROF, ROOT, default_jdk, need_root, report_stacks, run_jprof, start, start_java
from harness.paths import CACHE
from harness.retries import chance_may_spoil, retried
from harness.traced import labelled_stacks

PROGRAM = ROOT / "tests/traces/SlowRequests.java"
# For each kind of request: the parts that may be its greatest, and the frame that explains it.
EXPLAINED = {
    "io": (["I/O"], "SlowRequests.query"),
    "async": (["I/O"], "SlowRequests.query"),
    "monitor": (["locks"], "SlowRequests.enter"),
    "lock": (["locks"], "SlowRequests.acquire"),
    "sleep": (["other waits"], "SlowRequests.nap"),
    "cpu": (["running", "CPU wait"], "SlowRequests.crunch"),
    "gc": (["GC pauses"], ""),
}
ROUTES = {"shop/Orders.order": "GET /orders/{id}", "shop/Orders.stock": "GET /stock/{item}"}
TIME = r"([\d.]+) (ms|s)"


@dataclass
class Row:
    ms: float
    endpoint: str
    parts: dict
    frame: str


def milliseconds(number, unit):
    return float(number) * (1000 if unit == "s" else 1)


def parse_table(text):
    """The rows by trace id, slowest first."""
    heading, *lines = text.splitlines()
    assert heading.split() == ["length", "trace_id", "endpoint", "where", "the", "time", "went"]
    rows = {}
    for line in lines:
        row = re.fullmatch(rf" *>?{TIME}  ([0-9a-f]{{32}})  (.+?)  +(.*)", line)
        parts = re.findall(rf"(?:^|, )([a-zA-Z/ ]+) {TIME}", row[5])
        frame = re.search(r" in ([^:, ]+)", row[5])
        rows[row[3]] = Row(
            milliseconds(row[1], row[2]),
            row[4],
            {name: milliseconds(number, unit) for name, number, unit in parts},
            frame[1] if frame else "",
        )
    return rows


def record(jdk, path, *arguments, options=()):
    """What jprof printed, and by trace id each request's name, length and CPU time in ms."""
    need_root()
    jars = [jar for jar in sorted((CACHE / "traces").glob("*.jar")) if "javaagent" not in jar.name]
    with start_java(jdk, PROGRAM, *arguments, classpath=jars, flags=["-XX:+UseSerialGC"]) as jvm:
        command = [JPROF, "-p", jvm.pid, "-F", 499, "--requests", "-o", path, *options]
        with start(command, ready="profiling") as jprof:
            jvm.send("go")
            jvm.expect("^done")
            jprof.signal(2)
            assert jprof.wait() == 0, jprof.output
    measured = [line.split() for line in jvm.lines[jvm.lines.index("ready") + 1 : -1]]
    truth = {trace: (name, int(ns) / 1e6, int(cpu) / 1e6) for name, trace, ns, cpu in measured}
    return jprof.lines, truth


def listed(path, *options):
    done = run_jprof("report", path, "--requests", *options)
    assert done.returncode == 0, done.stderr
    return parse_table(done.stdout)


def check_rows(rows, truth, slack_ms):
    for trace, row in rows.items():
        name, length, _ = truth[trace]
        assert row.ms <= length + 0.5, (name, row)
        assert row.endpoint in (name, "-")
        assert sum(row.parts.values()) == pytest.approx(row.ms, rel=0.04, abs=0.3), row
    with chance_may_spoil():
        for trace, (name, length, _) in truth.items():
            if name == "quick":
                continue
            assert trace in rows, name
            row, (parts, frame) = rows[trace], EXPLAINED[name]
            assert row.ms >= length - slack_ms, (name, row)
            assert (row.endpoint, row.frame) == (name, frame), row
            assert sum(row.parts.get(part, 0) for part in parts) > 0.7 * row.ms, (name, row)


@pytest.mark.jdks(8, 25)
@retried
def test_each_slow_request_is_found_and_explained(jdk, tmp_path):
    path = tmp_path / "requests.pb.gz"
    printed, truth = record(jdk, path)
    rows = listed(path, "--top", 99)
    check_rows(rows, truth, slack_ms=30)
    table = parse_table("\n".join(line for line in printed if not line.startswith("jprof:")))
    assert list(table.items()) == list(rows.items())[:10]
    assert any("the true one is longer, by about 2.0 ms" in line for line in printed)
    by_name = {name: trace for trace, (name, _, _) in truth.items()}
    with chance_may_spoil():
        running = rows[by_name["cpu"]].parts["running"]
        assert running == pytest.approx(truth[by_name["cpu"]][2], rel=0.25)
    check_choices(path, rows, by_name)


def check_choices(path, rows, by_name):
    def total(method, *options):
        stacks = report_stacks(path, *options)
        return sum(count for stack, count in stacks.items() if f"SlowRequests.{method}" in stack)

    with chance_may_spoil():
        assert {row.endpoint for row in rows.values() if row.ms > 200} == set(EXPLAINED)
        assert total("quick") > 0
    assert total("quick", "--slower-than", "200ms") == 0
    assert total("crunch", "--slower-than", "200ms") == total("crunch") > 0
    assert total("crunch", "--match", f"trace_id={by_name['cpu'].upper()}") == total("crunch")
    assert total("crunch", "--match", f"trace_id={by_name['io']}") == 0
    assert total("crunch", "--match", "endpoint=cpu") == total("crunch")
    assert total("crunch", "--match", "trace_id=") == 0
    assert list(listed(path, "--include", "SlowRequests.acquire$")) == [by_name["lock"]]
    others = listed(path, "--exclude", "SlowRequests.acquire$", "--top", 98)
    assert list(others) == [trace for trace in rows if trace != by_name["lock"]][:98]
    assert len(listed(path, "--slower-than", "200ms")) == len(EXPLAINED)

    compared = run_jprof("report", path, "--slower-than", "200ms", "--base-rest", "-o", "-").stdout
    sides = {"quick": [0, 0], "crunch": [0, 0]}
    for stack, before, after in (line.rsplit(" ", 2) for line in compared.splitlines()):
        for method, sums in sides.items():
            if f"SlowRequests.{method}" in stack.split(";"):
                sums[0] += int(before)
                sums[1] += int(after)
    assert sides["quick"][0] > 0 == sides["quick"][1]
    assert sides["crunch"][1] > 0 == sides["crunch"][0]

    # Another tool finds the same samples by their label.
    focus = ["-top", "-sample_index=wall_samples", f"-tagfocus=trace_id={by_name['cpu']}"]
    top = subprocess.check_output(
        ["go", "tool", "pprof", *focus, "-nodefraction=0", path], text=True
    )
    wanted = report_stacks(path, "--match", f"trace_id={by_name['cpu']}").total()
    assert f"Showing nodes accounting for {wanted}," in top
    grouped = report_stacks(path, "--group-by", "trace_id")
    assert grouped.total() == report_stacks(path).total()
    assert sum(n for stack, n in grouped.items() if by_name["cpu"] in stack[0]) == wanted


@pytest.mark.jdks(21, 25)
@retried
def test_requests_of_virtual_threads_are_explained(jdk, tmp_path):
    path = tmp_path / "requests.pb.gz"
    _, truth = record(jdk, path, "virtual")
    check_rows(listed(path, "--top", 99), truth, slack_ms=100)


def test_without_waits_their_time_is_unseen(tmp_path):
    path = tmp_path / "cpu.pb.gz"
    printed, _ = record(default_jdk(), path, options=["-e", "cpu"])
    assert any("waits were not recorded" in line for line in printed)
    for row in listed(path).values():
        assert set(row.parts) <= {"running", "GC pauses", "unseen"}


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--requests"], 1, "no sample has a trace id"),
        (["--slower-than", "1s"], 1, "no sample has a trace id"),
        (["--slower-than", "slow"], 2, "--slower-than"),
        (["--base-rest"], 2, "say which are slow"),
        (["--requests", "--labels"], 2, "different tables"),
        (["--requests", "-o", "-"], 2, "both need standard output"),
    ],
)
def test_what_cannot_be_answered_is_refused(options, status, message):
    done = run_jprof("report", "-", *options, input="main;work 3\n")
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr


@retried
def test_the_demonstration_finds_the_slow_path_of_spring_boot(tmp_path):
    need_root()
    command = [ROOT / "tools/demo/spring/run", JPROF, CACHE / "spring", tmp_path / "out"]
    with start(command, ready=None) as demo:
        assert demo.wait(300) == 0, demo.output
    rows = listed(tmp_path / "out.pb.gz").values()
    samples = [each for each in labelled_stacks(tmp_path / "out.pb.gz", "wall") if each.trace_id]
    endpoints = defaultdict(set)
    for sample in samples:
        endpoints[sample.trace_id].add(sample.endpoint)
    handled = {
        sample.trace_id: ROUTES[frame]
        for sample in samples
        for frame in sample.stack
        if frame in ROUTES
    }
    assert handled
    assert {trace: endpoints[trace] for trace in handled} == {
        trace: {route} for trace, route in handled.items()
    }
    # A request that is seen only before Spring has routed it has no route, or the servlet's.
    assert {sample.endpoint for sample in samples} <= {*ROUTES.values(), "GET", "GET /*"}
    with chance_may_spoil():
        archived = [row for row in rows if row.frame == "shop/Orders$Archive.fetch"]
        assert any(
            row.endpoint == "GET /orders/{id}" and row.parts["I/O"] > 580 for row in archived
        )
