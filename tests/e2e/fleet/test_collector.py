"""A real OpenTelemetry collector takes jprof's OTLP, and hands it to the test as JSON."""

import contextlib
import json
import socket
import time

from backends import Backend
from profile_types import upload
from test_upload_requests import some_ticks
from traced_store import MS, write_store

from harness import Process, need, start_java, wait_until
from harness.daemon import Daemon, clean_environment
from harness.paths import CACHE


class JsonSink(Backend):
    name = "sink"

    def accept(self, request):
        return list(flatten(json.loads(request.body)))


def flatten(export):
    """Each sample, with every index resolved."""
    tables = export["dictionary"]
    strings = tables["stringTable"]

    def resolve(entries):
        """The collector moves inline text into the dictionary."""
        for entry in entries:
            value = entry["value"]
            if "stringValueStrindex" in value:
                value = {"stringValue": strings[value["stringValueStrindex"]]}
            yield entry.get("key") or strings[entry["keyStrindex"]], value

    def attributes(holder):
        return dict(
            resolve(tables["attributeTable"][i] for i in holder.get("attributeIndices", []))
        )

    def frame(index):
        location = tables["locationTable"][index]
        (line,) = location["lines"]
        function = tables["functionTable"][line["functionIndex"]]
        mapping = tables["mappingTable"][location.get("mappingIndex", 0)]
        return {
            "name": strings[function["nameStrindex"]],
            "file": strings[function.get("filenameStrindex", 0)],
            "line": int(line.get("line", 0)),
            "binary": strings[mapping.get("filenameStrindex", 0)],
            "type": attributes(location).get("profile.frame.type", {}).get("stringValue"),
        }

    for name in ("mapping", "location", "function", "stack"):
        assert not tables[f"{name}Table"][0]
    for process in export["resourceProfiles"]:
        resource = dict(resolve(process["resource"]["attributes"]))
        for profile in process["scopeProfiles"][0]["profiles"]:
            kinds = [profile["sampleType"], profile["periodType"]]
            for sample in profile["samples"]:
                locations = tables["stackTable"][sample["stackIndex"]]["locationIndices"]
                yield {
                    "frames": [frame(index) for index in reversed(locations)],
                    "attributes": resource | attributes(sample),
                    "kinds": [strings[index] for kind in kinds for index in kind.values()],
                    "period": int(profile["period"]),
                    "count": sum(map(int, sample["values"])),
                    "link": tables["linkTable"][sample.get("linkIndex", 0)],
                    "times": [int(ns) for ns in sample.get("timestampsUnixNano", [])],
                }


def start_collector(folder, port, sink):
    need((CACHE / "otelcol").exists(), "the collector, which `make test` builds with Go 1.26")
    config = {
        "receivers": {"otlp": {"protocols": {"http": {"endpoint": f"127.0.0.1:{port}"}}}},
        "exporters": {
            "otlp_http": {"endpoint": sink.url, "encoding": "json", "compression": "none"}
        },
        "service": {"pipelines": {"profiles": {"receivers": ["otlp"], "exporters": ["otlp_http"]}}},
    }
    (folder / "config.json").write_text(json.dumps(config))
    options = ["--config", folder / "config.json", "--feature-gates=service.profilesSupport"]
    return Process([CACHE / "otelcol", *options], env=clean_environment())


@contextlib.contextmanager
def reserved_port():
    """While this socket is bound the port goes to nobody else, yet the collector may share it."""
    with socket.socket() as reserved:
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


def test_the_collector_receives_links_and_times(store, idle, tmp_path):
    ticks, start = some_ticks(), int(time.time())
    write_store(store, start, ticks)
    with reserved_port() as port, JsonSink() as sink, start_collector(tmp_path, port, sink):
        upload(store, idle, "--otlp", f"http://127.0.0.1:{port}")
        wait_until(lambda: sum(each["count"] for each in sink.samples) == len(ticks), "them all")

    def facts(sample):
        endpoint = sample["attributes"].get("endpoint", {}).get("stringValue", "")
        ids = [sample["link"].get(key, "") for key in ("traceId", "spanId")]
        return sample["frames"][-1]["name"], endpoint, *ids, sample["times"]

    assert sorted(map(facts, sink.samples)) == sorted(
        (t.stack[-1], t.endpoint, t.trace, t.span, [start * 10**9 + t.ms * MS] if t.span else [])
        for t in ticks
    )


def test_the_collector_receives_java_stacks(any_jdk, store, tmp_path):
    def hot():
        assert collector.alive(), collector.output
        assert "will not be sent again" not in daemon.output, daemon.output
        whole = [each for each in sink.samples if "[incomplete" not in each["frames"][0]["name"]]
        return [each for each in whole if each["frames"][-1]["name"] == "Spin.hot"]

    with reserved_port() as port, JsonSink() as sink:
        options = ("-F", 100, "--interval", "200ms", "--otlp", f"http://127.0.0.1:{port}")
        options += ("--keep-label", "pid", "--keep-label", "thread")
        with (
            start_collector(tmp_path, port, sink) as collector,
            start_java(any_jdk, "Spin") as jvm,
            Daemon(store, "-p", jvm.pid, *options) as daemon,
        ):
            sample = wait_until(hot, "a Java stack")[0]
            daemon.stop()

    assert sample["frames"][0]["name"] == "Spin.main"
    # A caller always has a line. That of a compiled leaf is inferred, and may be unknown.
    caller = sample["frames"][-2]
    assert (caller["file"], caller["type"], caller["line"] > 0) == ("Spin.java", "jvm", True)
    assert sample["kinds"] == ["samples", "count", "cpu", "nanoseconds"]
    assert (sample["period"], sample["count"] > 0) == (10**7, True)
    attributes = sample["attributes"]
    assert attributes["service.name"] == {"stringValue": "Spin"}
    assert attributes["host.name"] == {"stringValue": socket.gethostname()}
    assert attributes["process.pid"] == {"intValue": str(jvm.pid)}
    assert attributes["thread.name"] == {"stringValue": "main"}
