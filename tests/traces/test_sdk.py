"""Requests under OpenTelemetry's stock SDK and agent. `make bench ONLY=trace_matrix` tries more."""

import gzip
import re
from collections import Counter
from pathlib import Path

import pytest

from harness import (
    WORKLOADS,
    Profiler,
    compile_java,
    default_jdk,
    find_jdk,
    profile,
    report_stacks,
    start_java,
    wait_until,
)
from harness.daemon import Daemon
from harness.spelled import COLLECTORS, LAYOUTS
from harness.traced import (
    EXACT_FRAMES,
    SOURCE,
    Verdict,
    agent_flags,
    counts_of,
    judge,
    judge_file,
    labelled_stacks,
    requests_command,
    sdk_jars,
    start_requests,
)

HERE = Path(__file__).parent
FAST = ("-F", 3999, "-d", 0.7)
UNLOCKED = ["-XX:+UnlockExperimentalVMOptions", "-XX:+UnlockDiagnosticVMOptions"]


def judge_enough(jvm, events, least, *options):
    """A loaded machine only takes longer."""
    sums = {}

    def enough():
        for event, verdict in judge(jvm.pid, events, *FAST, *options)[0].items():
            sums.setdefault(event, Verdict()).merge(verdict)
        return all(len(verdict.traces) >= least or verdict.wrong for verdict in sums.values())

    wait_until(enough, f"{least} requests in each of {events}")
    return sums


def check(verdict, least_share=0.99):
    assert not verdict.wrong
    assert verdict.share >= least_share


def endpoints_of(verdict, place):
    """With N for the digit of an order, if that is its trace's."""
    return {
        name.replace(f"order-{digit}", "order-N")
        for where, name, digit in verdict.endpoints
        if where == place
    }


@pytest.mark.parametrize(
    ("major", "collector", "layout", "threads"),
    [
        (8, "parallel", "default", "platform"),
        (11, "g1", "wide", "platform"),
        (17, "zgc", "default", "platform"),
        (21, "aggressive-shenandoah", "default", "virtual"),
        (25, "zgc", "default", "virtual"),
        (25, "serial", "compact", "platform"),
    ],
)
def test_brief_requests_under_constant_collections(major, collector, layout, threads):
    flags = [*UNLOCKED, "-Xmx64m", *COLLECTORS[collector], *LAYOUTS[layout]]
    flags += ["-Xmn4m"] * (collector in ("parallel", "g1", "serial"))
    options = ("allocates", "naps", "sleepers", "unsampled", threads)
    with start_requests(find_jdk(major), *options, flags=flags) as jvm:
        _, before = counts_of(jvm)
        seen = judge_enough(jvm, "cpu,wall", 300)
        assert counts_of(jvm)[1] - before >= 10
    check(seen["cpu"])
    # One stalled reading can stand for much time.
    check(seen["wall"], 0.9)
    assert seen["cpu"].outside
    assert endpoints_of(seen["cpu"], "inRoot") == {"order-N", ""}
    assert endpoints_of(seen["cpu"], "inChild") <= {"order-N", ""}


@pytest.mark.parametrize(("kept", "least"), [(0, 0.99), (5_000_000, 0.75)], ids=["brief", "long"])
def test_waits_in_full_collections_get_their_request_afterwards(kept, least):
    """Only those that the end of the run cuts off cannot."""
    flags = ["-XX:+UseSerialGC", "-Dworkers=8", f"-Dkept={kept}", "-Xmx1g"]
    with start_requests(default_jdk(), "naps", "collects", flags=flags) as jvm:

        def nearly_all():
            _, before = counts_of(jvm)
            seen, run = judge(jvm.pid, "wall", "-F", 999, "-d", 2 if kept else 1)
            assert not seen["wall"].wrong
            assert run.stats["unknown_requests"] >= seen["wall"].unlabelled
            return counts_of(jvm)[1] - before >= 2 and seen["wall"].share >= least

        wait_until(nearly_all, f"{least:.0%} of the samples in requests to have their ids")


@pytest.mark.parametrize(("event", "options"), [("cpu", ()), ("wall", ("naps", "collects"))])
def test_samples_that_were_held_back_are_not_also_unattributed(event, options, tmp_path):
    """Those of requests wait for their endpoints, and hidden waits for their requests."""
    file, flags = tmp_path / "out.pb.gz", ["-XX:+UseSerialGC", "-Dworkers=8", "-Dkept=500000"]
    with start_requests(default_jdk(), *options, flags=flags) as jvm:
        run = profile("-p", jvm.pid, "-e", event, "-F", 1000, "-d", 0.5, "-o", file)
    stacks = report_stacks(file)
    samples = sum(count for stack, count in stacks.items() if "[unattributed]" not in stack)
    assert run.stats["totals"][event]["sampled"] == samples * 1_000_000 > 0


def test_a_span_of_another_class_is_counted_as_unknown():
    with start_requests(default_jdk(), "wraps") as jvm:
        seen, run = judge(jvm.pid, "cpu", *FAST)
    assert not seen["cpu"].wrong
    assert {place for place, _, _ in seen["cpu"].endpoints} == {"inRoot"}
    assert run.stats["unknown_requests"] >= seen["cpu"].unlabelled > 0
    assert run.stats["in_requests"] >= seen["cpu"].right
    assert f"{run.stats['unknown_requests']} samples may lack their trace id" in run.messages


def test_invalid_spans_and_threads_without_requests_give_no_note():
    flags = ["-XX:+UseSerialGC", "-Dworkers=8", "-Dkept=500000"]
    with start_requests(default_jdk(), "noop", "naps", "collects", flags=flags) as jvm:

        def is_quiet_about_hidden_samples():
            seen, run = judge(jvm.pid, "wall", "-F", 999, "-d", 0.5)
            assert run.stats["in_requests"] == 0
            is_hidden = seen["wall"].unlabelled and run.stats["unknown_requests"] >= 10
            return is_hidden and "may lack their trace id" not in run.messages

        wait_until(is_quiet_about_hidden_samples, "a run that ends in a collection, with no note")


def test_every_event(tmp_path):
    events = "offcpu,lock,alloc,context-switches,syscalls:sys_enter_futex,libc:clock_gettime"
    with start_requests(default_jdk(), "allocates", "naps", "locks", flags=["-Xmx64m"]) as jvm:
        for verdict in judge_enough(jvm, events, 10).values():
            check(verdict, 0.9)
        run = profile("-p", jvm.pid, *FAST, "-e", "wall", "--no-traces", "-o", tmp_path / "x.pb.gz")
    assert run.stats["samples"]
    assert (run.stats["in_requests"], run.stats["unknown_requests"]) == (0, 0)
    assert b"order-" not in gzip.decompress((tmp_path / "x.pb.gz").read_bytes())


def test_the_agent_gives_the_local_root_and_the_route(tmp_path):
    flags = [*EXACT_FRAMES, *agent_flags("tomcat", "servlet", "opentelemetry-api", ratio=0.5)]
    jars = [*sdk_jars(), *WORKLOADS["tomcat"].jars]
    source, file = HERE / "TomcatRequests.java", tmp_path / "out.pb.gz"
    with start_java(default_jdk(), source, tmp_path, flags=flags, classpath=jars) as jvm:
        verdict = judge_enough(jvm, "cpu", 200, "-o", file)["cpu"]
    check(verdict)
    # The agent names a recorded span by its route. The others have the same route and no name.
    names = set(re.findall(r"SdkSpan\{.*?, name=(GET /.*?), kind=SERVER", jvm.output))
    assert endpoints_of(verdict, "inRoot") == endpoints_of(verdict, "inChild") == names
    assert len(names) == 1
    assert endpoints_of(verdict, "inOtherTrace") == {"order-N", ""}
    assert not re.search(b"hunter2|/orders/17", gzip.decompress(file.read_bytes()))


@pytest.mark.parametrize("collector", ["g1", "zgc"])
def test_samples_from_before_routing_get_the_route(collector, tmp_path):
    """A collection between the sample and its second reading leaves it the method alone."""
    flags = [*EXACT_FRAMES, *COLLECTORS[collector], "-Xms512m", "-Xmx512m"]
    flags += agent_flags("tomcat", "servlet", "opentelemetry-api", ratio=0.5)
    jars = [*sdk_jars(), *WORKLOADS["tomcat"].jars]
    source, file = HERE / "TomcatRequests.java", tmp_path / "out.pb.gz"
    routes = {"beforeOrders": "GET /orders/*", "beforeStock": "GET /stock/*"}
    seen = Counter()

    def has_enough():
        profile("-p", jvm.pid, "-F", 499, "-d", 1, "-o", file)
        for sample, count in labelled_stacks(file, "cpu").items():
            methods = {frame.rpartition(".")[2] for frame in sample.stack}
            for method in methods & routes.keys() if "inRoot" in methods else ():
                assert sample.endpoint in (routes[method], "GET", "")
                seen[sample.endpoint] += count
        return seen.total() - seen[""] > 200

    with start_java(default_jdk(), source, tmp_path, "early", flags=flags, classpath=jars) as jvm:
        wait_until(has_enough, "samples from before routing")
    assert min(seen[route] for route in routes.values()) > seen["GET"], seen


def test_the_agent_with_no_route_gives_the_root_spans_name():
    with start_requests(find_jdk(8), "http", "unsampled") as jvm:
        verdict = judge_enough(jvm, "cpu", 100)["cpu"]
    check(verdict)
    # A span that is not recorded has no name.
    assert endpoints_of(verdict, "inChild") == {"GET /orders", "GET"}


def test_unmounted_threads_under_the_agent():
    """It retransforms VirtualThread, which leaves a second class of that name in the JVM."""
    flags = [*agent_flags("executors"), "-Dworkers=0"]
    with start_requests(find_jdk(21), "virtual", "sleepers", flags=flags) as jvm:
        verdict = judge_enough(jvm, "wall", 4)["wall"]
    check(verdict)


def test_endpoints_are_bounded_and_harmless(tmp_path):
    file = tmp_path / "out.pb.gz"
    with start_requests(default_jdk(), "names") as jvm:

        def endpoints():
            profile("-p", jvm.pid, "-F", 3999, "-d", 1, "-o", file)
            found = {sample.endpoint for sample in labelled_stacks(file, "cpu")} - {""}
            return found if "other endpoints" in found else None

        found = wait_until(endpoints, "more endpoints than are kept") - {"other endpoints"}
    assert len(found) == 256
    assert all(re.fullmatch(r"\?\[2J\?.€[0-9a-f]{113}\.\.\.", name) for name in found)


def test_copies_that_are_loaded_late_by_loaders_of_their_own(tmp_path):
    path = [compile_java(SOURCE, classpath=sdk_jars()), *sdk_jars()]
    flags = [*EXACT_FRAMES, "-Dworkers=1"]
    with (
        start_java(default_jdk(), HERE / "Copies.java", *path, flags=flags) as jvm,
        Daemon(tmp_path, "-p", jvm.pid, "-F", 999, "--interval", 1) as daemon,
    ):
        daemon.await_metric("jprof_samples_taken_total", 0)
        assert daemon.metric("jprof_samples_in_requests_total") == 0
        jvm.send("")
        daemon.await_metric("jprof_samples_in_requests_total", 20)
        jvm.send("")
        jvm.expect("started")
        jvm.expect("started")
        check(judge_enough(jvm, "cpu", 200)["cpu"])


def test_a_jvm_that_jprof_starts(tmp_path):
    file = tmp_path / "out.pb.gz"
    command = requests_command(default_jdk())
    with Profiler("-F", 999, "-o", file, "--", *command) as run:
        run.expect("^ready")
        wait_until(lambda: counts_of(run)[0] > 5000, "requests")
        run.popen.stdin.close()
        run.result()
    check(judge_file(file, "cpu"), 0.8)
