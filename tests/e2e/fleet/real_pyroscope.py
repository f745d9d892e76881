"""What a real Pyroscope gives back. `make test-pyroscope` runs this, with only a loopback."""

import contextlib
import json
import os
import socket
import time
import urllib.error
from collections import Counter
from pathlib import Path

import pytest
from profile_types import SAMPLES, TYPES, record, stored_totals, upload
from stores import add_window, sample
from traced_store import PERIOD, Shop

from harness import Process, default_jdk, parse_folded, run_jprof, wait_until
from harness.daemon import Daemon, clean_environment, http
from harness.traced import start_requests

URL = "http://127.0.0.1:4040"
CPU = TYPES["cpu"][1]
LOOPBACK = """
    server.http-listen-address server.grpc-listen-address memberlist.bind-addr
    memberlist.advertise-addr compactor.ring.instance-addr distributor.ring.instance-addr
    ingester.lifecycler.addr overrides-exporter.ring.instance-addr query-frontend.instance-addr
    query-scheduler.ring.instance-addr segment-writer.lifecycler.addr
    store-gateway.sharding-ring.instance-addr
"""
OPTIONS = [
    "-usage-stats.enabled=false",
    "-self-profiling.disable-push=true",
    "-auth.multitenancy-enabled=true",
    *(f"-{name}=127.0.0.1" for name in LOOPBACK.split()),
    *(f"-{part}.min-ready-duration=0s" for part in ("ingester", "metastore", "segment-writer")),
]
STORAGES = {"v1": ["-write-path=ingester", "-enable-query-backend=false"], "v2": []}
protocols = pytest.mark.parametrize("protocol", ["--pyroscope", "--otlp"])


@pytest.fixture(scope="module", params=STORAGES, autouse=True)
def storage(request, tmp_path_factory):
    def is_ready():
        assert server.alive(), server.output
        with contextlib.suppress(urllib.error.URLError):
            return http(f"{URL}/ready")

    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run `make test-pyroscope`"
    command = [os.environ["PYROSCOPE"], f"-architecture.storage={request.param}", *OPTIONS]
    command += STORAGES[request.param]
    with Process(command, cwd=tmp_path_factory.mktemp("data"), env=clean_environment()) as server:
        wait_until(is_ready, "Pyroscope")
        yield request.param


class Tenant:
    def __init__(self):
        self.name = os.urandom(8).hex()
        self.option = ("--tenant", self.name)

    def ask(self, method, **question):
        now_ms = int(time.time() * 1000)
        body = json.dumps({"start": now_ms - 3 * 3600_000, "end": now_ms + 60_000, **question})
        headers = {"Content-Type": "application/json", "X-Scope-OrgID": self.name}
        return json.loads(http(f"{URL}/querier.v1.QuerierService/{method}", body.encode(), headers))

    def has_label(self, key):
        answers = (self.ask("LabelValues", name=key, matchers=[each]) for each in self.selectors())
        return any(answer.get("names") for answer in answers)

    def selectors(self):
        """Until it has compacted them, Pyroscope 2.0 finds profiles only by their service."""
        series = self.ask("Series", labelNames=["service_name", "__profile_type__"])
        labels = [label for each in series.get("labelsSet", []) for label in each["labels"]]
        names = {label["value"] for label in labels if label["name"] == "service_name"}
        return [f"{{service_name={json.dumps(name)}}}" for name in names]

    def total(self, kind, selector):
        answer = self.ask("SelectMergeStacktraces", profileTypeID=kind, labelSelector=selector)
        return int(answer["flamegraph"].get("total", 0))

    def leaves(self, method, service, **chosen):
        """The CPU time of each method that has any of its own."""
        selector = f'{{service_name="{service}"}}'
        graph = self.ask(method, profileTypeID=CPU, labelSelector=selector, **chosen)["flamegraph"]
        boxes = [int(value) for level in graph["levels"] for value in level["values"]]
        found = Counter()
        for own, name in zip(boxes[2::4], boxes[3::4], strict=True):
            found[graph["names"][name]] += own
        return +found

    def totals(self):
        kinds = {each["ID"] for each in self.ask("ProfileTypes").get("profileTypes", [])}
        selectors = self.selectors()
        return {
            kind: sum(self.total(kind, each) for each in selectors) for kind in kinds - {SAMPLES}
        }

    def assert_holds(self, expected):
        with contextlib.suppress(TimeoutError):
            wait_until(lambda: self.totals() == expected, "the totals", 10)
        assert self.totals() == expected


@pytest.mark.parametrize("events", [*TYPES, ",".join(reversed(TYPES))])
def test_each_event_is_queried_back_under_its_type(events, any_jdk, store, cgroup, idle):
    record(any_jdk, store, cgroup, events)
    for protocol in ("--pyroscope", "--otlp"):
        tenant = Tenant()
        upload(store, idle, protocol, URL, *tenant.option)
        tenant.assert_holds(stored_totals(store, events))
        keys = "host host.name pid process.pid tid thread.id thread thread.name"
        known = [key for key in keys.split() if tenant.has_label(key)]
        assert known == ["host" if protocol == "--pyroscope" else "host.name"]


def selects_traces():
    """From 2.2 on."""
    return b"TraceIdSelector" in Path(os.environ["PYROSCOPE"]).read_bytes()


@protocols
def test_a_span_is_queried_back_and_ids_make_no_series(protocol, storage, store, idle):
    shop, tenant = Shop(store, int(time.time()) - 600), Tenant()
    upload(store, idle, protocol, URL, *tenant.option)
    tenant.assert_holds({CPU: len(shop.ticks) * PERIOD})
    for request in shop.slow, shop.callee, shop.parked, *shop.quick[::100]:
        first = request[0]
        own = {first.stack[-1]: len(request) * PERIOD}
        spans, traces = [first.span], [first.trace]
        assert tenant.leaves("SelectMergeSpanProfile", first.service, spanSelector=spans) == own
        if storage == "v2" and selects_traces():
            found = tenant.leaves("SelectMergeStacktraces", first.service, traceIdSelector=traces)
            assert found == own
    for key in "endpoint", "span_name":
        selector = f'{{service_name="cart", {key}="POST /checkout"}}'
        assert tenant.total(CPU, selector) == len(shop.slow) * PERIOD
    series = tenant.ask("Series", matchers=['{service_name="cart"}'])["labelsSet"]
    labels = {(label["name"], label["value"]) for each in series for label in each["labels"]}
    assert {pair for pair in labels if "_id" in pair[0]} == {("trace_id", "per-sample")}


@protocols
def test_a_span_of_a_real_jvm_is_queried_back(protocol, store):
    tenant = Tenant()
    options = ("-F", 499, "--interval", "500ms", protocol, URL, *tenant.option)
    with (
        start_requests(default_jdk(), flags=["-Drequest_ns=20000000"]) as jvm,
        Daemon(store, "-p", jvm.pid, *options) as daemon,
    ):
        daemon.await_metric("jprof_upload_samples_total", 500)
        daemon.stop()
    tenant.assert_holds(stored_totals(store, "cpu"))
    counts = Counter()
    grouped = run_jprof("report", "--store", store, "--group-by", "span_id").stdout
    for stack, count in parse_folded(grouped).items():
        counts[stack[0].removeprefix("[span_id=")[:-1]] += count
    spans = [span for span, _ in counts.most_common() if len(span) == 16][:5]
    assert len(spans) == 5
    for span in spans:
        found = tenant.leaves("SelectMergeSpanProfile", "Requests", spanSelector=[span])
        assert found.total() == pytest.approx(counts[span] * 10**9 / 499, rel=1e-5)


def await_compaction(tenants, store, busy):
    """Only further uploads start one."""

    def jobs():
        lines = http(f"{URL}/metrics").decode().splitlines()
        counters = (line for line in lines if "jobs_completed_total{" in line)
        return sum(float(line.split()[-1]) for line in counters)

    def is_over():
        time.sleep(2)
        return jobs() > before and all(
            each.total(CPU, "{}") == each.totals()[CPU] for each in tenants
        )

    before = jobs()
    with Daemon(store, *busy, "--pyroscope", URL, *Tenant().option):
        wait_until(is_over, "a compaction", 400)


def test_a_large_window_is_counted_once_and_survives_compaction(storage, store, idle, busy):
    """It is over the rate limit, so some of its parts are refused at first."""
    samples = [sample(f"main;{'long' * 250}{i}", service=f"s{i % 2}") for i in range(12000)]
    add_window(store, 1, samples)
    tenants = {protocol: Tenant() for protocol in ("--pyroscope", "--otlp")}
    for protocol, tenant in tenants.items():
        upload(store, idle, protocol, URL, *tenant.option)
    if storage == "v2":
        await_compaction(tenants.values(), store.with_name("other"), busy)
    for tenant in tenants.values():
        tenant.assert_holds({CPU: len(samples) * 10**7})


@protocols
def test_windows_that_are_too_old_or_too_new(protocol, store, idle):
    for number, age in enumerate([7300, 7200, -3600, 3000], 1):
        add_window(store, number, [sample("main", number)], time.time() - age)
    tenant = Tenant()
    with Daemon(store, *idle, protocol, URL, *tenant.option) as daemon:
        daemon.await_metric("jprof_upload_samples_total", 4, outcome="sent")
        assert daemon.metric("jprof_upload_windows_total", outcome="too_old") == 2
        assert daemon.metric("jprof_upload_requests_total", outcome="too_old") == 1
        daemon.await_metric("jprof_upload_refused", reason="clock")
    assert "-validation.reject-older-than" in daemon.output
    tenant.assert_holds({CPU: 4 * 10**7})


@protocols
def test_windows_wait_for_a_missing_tenant(protocol, store, idle):
    add_window(store, 1, [sample("main")])
    with Daemon(store, *idle, protocol, URL) as daemon:
        daemon.await_metric("jprof_upload_refused", reason="credentials")
        daemon.stop()
    tenant = Tenant()
    upload(store, idle, protocol, URL, *tenant.option)
    tenant.assert_holds({CPU: 10**7})
