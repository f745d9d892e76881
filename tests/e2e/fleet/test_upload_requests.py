"""Ids and endpoints in uploads. real_pyroscope.py has what Pyroscope makes of them."""

import random
import time
from collections import Counter

import pytest
from backends import Otlp, Pyroscope, Refusal
from profile_types import upload
from traced_store import MS, Tick, request, write_store

from harness.daemon import Daemon

pytestmark = pytest.mark.sanitize
backends = pytest.mark.parametrize("kind", [Pyroscope, Otlp])


def some_ticks():
    chance = random.Random(3)
    return [
        *request(chance, 1000, 50, "main;list"),
        *request(chance, 2000, 30, "main;list"),
        *request(chance, 2000, 0, "main;pay", endpoint="POST /pay"),
        *request(chance, 3000, 20, "main;rank", service="search", endpoint=""),
        # The history lacks the second, as if it were thinned away.
        Tick(4000, ("main", "idle")),
        Tick(4000, ("main", "list"), endpoint="GET /cart"),
    ]


def expected(ticks):
    return Counter((t.stack, t.endpoint, t.trace, t.span) for t in ticks)


def received(backend):
    counts = Counter()
    for sample in backend.samples:
        labels = [sample.labels.get(key, "") for key in ("endpoint", "trace_id", "span_id")]
        counts[sample.stack, *labels] += sample.count
    return counts


@backends
def test_samples_carry_their_ids_and_endpoints(kind, store, idle):
    ticks, start = some_ticks(), int(time.time())
    write_store(store, start, ticks)
    with kind() as backend:
        upload(store, idle, *backend.option)
    assert received(backend) == expected(ticks)
    assert all(s.labels.get("span_name") == s.labels.get("endpoint") for s in backend.samples)
    if kind is Otlp:
        times = [(s.labels["span_id"], ns) for s in backend.samples for ns in s.times_ns]
        assert sorted(times) == sorted((t.span, start * 10**9 + t.ms * MS) for t in ticks if t.span)


@backends
@pytest.mark.parametrize("key", ["trace_id", "span_id", "endpoint", "span_name"])
def test_each_can_be_dropped(kind, key, store, idle):
    ticks = some_ticks()
    write_store(store, int(time.time()), ticks)
    with kind() as backend, Daemon(store, *idle, *backend.option, "--drop-label", key) as daemon:
        daemon.await_metric("jprof_upload_samples_total", len(ticks))
        daemon.stop()
    assert "--drop-label" not in daemon.output
    gone = {key} | ({"span_name"} if key == "endpoint" else set())
    # A link needs both ids.
    gone |= {"trace_id", "span_id"} if kind is Otlp and key.endswith("_id") else set()
    sent = {label for sample in backend.samples for label in sample.labels}
    assert {"trace_id", "span_id", "endpoint", "span_name"} - sent == gone
    assert sum(sample.count for sample in backend.samples) == len(ticks)


@backends
def test_one_stack_of_many_requests_is_split_and_repeated_without_loss(kind, store, idle):
    def fault(sent):
        if len(sent.body) > 20_000:
            raise Refusal(413)
        if not failed:
            failed.append(sent.body)
            raise Refusal(503, headers={"Retry-After": "0"})

    chance, failed = random.Random(4), []
    ticks = [tick for ms in range(3000) for tick in request(chance, 3 * ms, 0, "main;list")]
    write_store(store, int(time.time()), ticks)
    with kind(fault) as backend:
        upload(store, idle, *backend.option)
    assert received(backend) == expected(ticks)
    assert [each.body for each in backend.requests].count(failed[0]) == 2
    for sample in backend.samples:
        assert all(0 <= ns - sample.start_ns < 10**10 for ns in sample.times_ns)
