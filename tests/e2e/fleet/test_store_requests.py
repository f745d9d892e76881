"""Requests and ids in a store that has roll-ups, which hold no history."""

import time
from collections import Counter

import pytest
from traced_store import Shop

from harness import default_jdk, parse_folded, run_jprof, start, wait_until
from harness.daemon import Daemon, windows
from harness.traced import labelled_stacks, start_requests

pytestmark = pytest.mark.sanitize
START = int(time.time()) - 3000
ABSENT = "trace_id=" + "ab" * 16


def roll_up(store, count):
    """Leaves the store's windows as they were."""
    before = set(windows(store))
    with (
        start(["sh", "-c", "echo ready; read line"]) as idle,
        Daemon(store, "-p", idle.pid, "-F", 1, "--interval", "100ms") as daemon,
    ):
        wait_until((store / "rollup-0000000001-0000000008-8").exists, "the oldest roll-up")
        daemon.await_metric("jprof_store_rollups", count)
        daemon.stop()
    for path in set(windows(store)) - before:
        path.unlink()


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    made = Shop(tmp_path_factory.mktemp("shop") / "store", START)
    roll_up(made.store, Shop.WINDOWS // 8)
    return made


def report(shop, *options):
    return run_jprof("report", "--store", shop.store, *options)


def test_answers_equal_those_of_the_files(shop):
    trace, span = shop.slow[0].trace, shop.slow[0].span
    choices = [
        (),
        ("--match", "service=search"),
        ("--match", f"trace_id={trace.upper()}"),
        ("--match", f"trace_id={trace}", "--match", f"trace_id={shop.parked[0].trace}"),
        ("--match", f"trace_id={trace[:2]}*", "--match", "service=cart"),
        ("--match", f"span_id={span}"),
        ("--match", "trace_id="),
        ("--since", START + 33, "--until", START + 61),
        ("--since", START + 60, "--match", f"trace_id={trace}"),
    ]
    views = [
        ("--requests", "--top", 30),
        ("--labels",),
        ("--group-by", "trace_id", "--group-by", "endpoint"),
        ("--slower-than", "500ms"),
        (),
    ]
    for options in ((*choice, *view) for choice in choices for view in views):
        if "trace_id=" in options and "--slower-than" in options:
            continue
        from_files = run_jprof("report", *windows(shop.store), *options).stdout
        assert report(shop, *options).stdout == from_files, options


def test_a_trace_is_whole_across_windows_and_services(shop):
    for request in shop.slow, shop.parked, shop.quick[0], shop.quick[-1]:
        done = report(shop, "--match", f"trace_id={request[0].trace}")
        assert (parse_folded(done.stdout), done.stderr) == (shop.stacks(trace=request[0].trace), "")
    rows = [line.split() for line in report(shop, "--requests").stdout.splitlines()[1:4]]
    assert [row[:3] for row in rows] == [
        ["12.000", "s", shop.parked[0].trace],
        ["2.500", "s", shop.slow[0].trace],
        ["700.0", "ms", shop.slow[0].trace],
    ]


def test_a_request_gets_the_pause_of_a_window_in_which_it_has_no_sample(shop):
    for options in (), ("--match", f"trace_id={shop.parked[0].trace}"):
        assert "pauses 3.000 s" in report(shop, "--requests", *options).stdout.splitlines()[1]


def test_only_a_short_period_is_saved_with_its_ids(shop, tmp_path):
    def traces(*options):
        report(shop, *options, "-o", tmp_path / "out.pb.gz")
        return {sample.trace_id for sample in labelled_stacks(tmp_path / "out.pb.gz", "cpu")}

    assert traces() == {""}
    assert traces("--until", START + 100) == {t.trace for t in shop.ticks if t.ms < 100_000}


def test_a_missing_id_is_explained(shop, tmp_path):
    done = report(shop, "--match", ABSENT)
    assert done.stdout == ""
    assert "in the 40 windows of that period has that id; a request has no sample if" in done.stderr
    lull = ("--since", START + 220, "--until", START + 300)
    assert "no sample of that time has any id" in report(shop, "--match", ABSENT, *lull).stderr

    thinned = Shop(tmp_path / "store", START, thinned={3: 40, 12: 250})
    roll_up(thinned.store, Shop.WINDOWS // 8)
    message = report(thinned, "--match", ABSENT).stderr
    assert "it may have been thinned away: 2 of the 40 windows" in message
    assert "shorter than 250" in message
    assert "thinned" not in report(thinned, "--match", ABSENT, "--since", START + 130).stderr


def test_the_daemon_stores_the_ids_of_a_real_jvm(store):
    options = ("-F", 499, "--interval", "100ms")
    with start_requests(default_jdk()) as jvm, Daemon(store, "-p", jvm.pid, *options) as daemon:
        daemon.await_metric("jprof_store_rollups")
        daemon.await_metric("jprof_samples_total", 1000)
        daemon.stop()
    by_trace = Counter()
    for stack, count in parse_folded(
        run_jprof("report", "--store", store, "--group-by", "trace_id").stdout
    ).items():
        by_trace[stack[0]] += count
    named = [(root[1:-1], count) for root, count in by_trace.items() if len(root) > 32]
    assert len(named) > 100
    for match, count in named[:: len(named) // 5]:
        found = parse_folded(run_jprof("report", "--store", store, "--match", match).stdout)
        assert found.total() == count
