"""Backends on loopback that record what they accept, and misbehave on request."""

import gzip
import json
import socket
import struct
import sys
import threading
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from wire import Sample, fields, first, numbers, read_pprof, type_name


@dataclass
class Request:
    path: str
    headers: dict
    body: bytes
    time: float


class Refusal(Exception):
    def __init__(self, status, body=b"", headers=None):
        self.status, self.body, self.headers = status, body, headers or {}


class Reset(Exception):
    """Ends the connection with no answer."""


def refuse(status, **answer):
    def fault(_request):
        raise Refusal(status, **answer)

    return fault


def time_complaint(start_ns):
    """What Pyroscope says of a profile's time, if anything."""

    def shown(seconds):
        return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S.%f}"[:-3] + " +0000 UTC"

    start, oldest, newest = start_ns / 1e9, time.time() - 3600, time.time() + 600
    if oldest < start < newest:
        return None
    return (
        f"profile is outside of ingestion window (profile timestamp: {shown(start)}, "
        f"the ingestion window starts at {shown(oldest)} and ends at {shown(newest)})"
    )


class Backend:
    """`fault`, given a request, may block, or raise a Refusal or Reset.

    `samples` holds what was accepted.
    """

    def __init__(self, fault=None, tls=None, listening=True):
        self.fault, self.requests, self.samples = fault, [], []
        self.released = threading.Event()
        backend = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_POST(self):
                length = int(self.headers["Content-Length"])
                request = Request(
                    self.path, self.headers, self.rfile.read(length), time.monotonic()
                )
                answer = backend.answer(request) if len(request.body) == length else None
                if not answer:
                    linger = struct.pack("ii", 1, 0)
                    self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
                    self.connection.close()
                    self.close_connection = True
                    return
                self.send_response(answer.status)
                for name, value in {"Content-Length": len(answer.body), **answer.headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(answer.body)

            def log_message(self, *_):
                pass

        # Bound but not listening, the port is ours and refuses connections.
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler, bind_and_activate=False)
        # jprof hangs up when it is killed or times out. Any other failure shows with the test's.
        show = self.server.handle_error
        self.server.handle_error = lambda *args: isinstance(sys.exception(), OSError) or show(*args)
        self.server.request_queue_size = 64
        self.server.server_bind()
        if tls:
            self.server.socket = tls.wrap_socket(self.server.socket, server_side=True)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server.server_address[1]}"
        self.option = (f"--{self.name}", self.url)
        self.thread = threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True)
        if listening:
            self.listen()

    def listen(self):
        self.server.server_activate()
        self.thread.start()

    def answer(self, request):
        self.requests.append(request)
        try:
            if self.fault:
                self.fault(request)
            self.samples.extend(self.accept(request))
        except Reset:
            return None
        except Refusal as refusal:
            return refusal
        return Refusal(200)

    def hang(self, _request):
        self.released.wait()
        raise Refusal(503)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.released.set()
        if self.thread.is_alive():
            self.server.shutdown()
        self.server.server_close()


class Pyroscope(Backend):
    """Refuses what Pyroscope 2.0.6 was seen to refuse with its default limits, as it does."""

    name = "pyroscope"
    variables = "JPROF_PYROSCOPE_"

    @staticmethod
    def require(condition, status, code, text):
        if not condition:
            raise Refusal(status, json.dumps({"code": code, "message": text}).encode())

    def accept(self, request):
        def valid(condition, text):
            self.require(condition, 400, "invalid_argument", text)

        if not request.path.endswith("/push.v1.PusherService/Push"):
            raise Refusal(404)
        if request.headers["Content-Type"] != "application/proto":
            raise Refusal(415)
        accepted = []
        for series in map(fields, fields(request.body)[1]):
            pairs = [fields(pair) for pair in series[1]]
            labels = {first(pair, 1).decode(): first(pair, 2).decode() for pair in pairs}
            valid("__name__" in labels, "invalid metric name")
            for raw in map(fields, series[2]):
                plain = fields(gzip.decompress(first(raw, 1)))
                texts = [text.decode(errors="ignore") for text in plain[6]]
                valid([text.encode() for text in texts] == plain[6], "invalid utf8 string")
                kinds = [texts[first(fields(kind), 1)] for kind in plain[1]]
                valid("-" not in "".join(kinds), "sample type contains -")
                profile = read_pprof(first(raw, 1))
                valid(profile.size <= 4 << 20, "payload size exceeds limit of 4.2 MB")
                self.require(profile.size <= 2 << 20, 429, "resource_exhausted", "rate limit")
                valid(len(profile.samples) <= 16000, "exceeds the samples count limit")
                valid(not (complaint := time_complaint(profile.start_ns)), complaint)
                for sample in profile.samples:
                    # Before 2.1, only this label of the series keeps ids from becoming series.
                    valid("trace_id" in labels or "trace_id" not in sample.labels, "a series")
                    sample.labels |= {k: v for k, v in labels.items() if k != "trace_id"}
                    sample.stack = sample.stack[:1000]
                    valid(len(sample.labels) <= 30, "too many labels")
                    valid(max(map(len, sample.labels.values())) <= 2048, "label value too long")
                accepted += profile.samples
        return accepted


def _attribute_value(data):
    value = fields(data)
    return first(value, 1).decode() if value[1] else first(value, 3)


class Otlp(Backend):
    name = "otlp"
    variables = "OTEL_EXPORTER_OTLP_"

    def accept(self, request):
        gzipped = request.headers["Content-Encoding"] == "gzip"
        export = fields(gzip.decompress(request.body) if gzipped else request.body)
        tables = fields(first(export, 2))
        functions = [tables[5][first(fields(each), 1)].decode() for each in tables[3]]
        frames = [functions[first(fields(first(fields(each), 3, b"")), 1)] for each in tables[2]]
        strings = [text.decode() for text in tables[5]]
        attributes = [
            (strings[first(each, 1)], _attribute_value(first(each, 2, b"")))
            for each in map(fields, tables[6])
        ]
        accepted = []
        for process in map(fields, export[1]):
            pairs = map(fields, fields(first(process, 1))[1])
            labels = {first(pair, 1).decode(): _attribute_value(first(pair, 2)) for pair in pairs}
            for profile in map(fields, fields(first(process, 2))[2]):
                kind = ":".join(type_name(strings, first(profile, n, b"")) for n in (1, 5))
                start_ns = int.from_bytes(first(profile, 3), "little")
                for sample in map(fields, profile[2]):
                    locations = numbers(fields(tables[7][first(sample, 1)])[1])
                    stack = tuple(frames[index] for index in locations)[::-1]
                    own = dict(attributes[index] for index in numbers(sample[2]))
                    if sample[3]:
                        link = fields(tables[4][first(sample, 3)])
                        own |= {"trace_id": first(link, 1).hex(), "span_id": first(link, 2).hex()}
                    (value,) = numbers(sample[4])
                    times = tuple(ns for (ns,) in struct.iter_unpack("<Q", b"".join(sample[5])))
                    each = Sample(stack, own | labels, value, {kind: value}, start_ns, times)
                    accepted.append(self.convert(each, first(profile, 6)))
        return accepted

    def convert(self, sample, _period):
        return sample


class PyroscopeOtlp(Otlp):
    """Names profiles as Pyroscope's OTLP endpoint does, and refuses in its words."""

    def convert(self, sample, period):
        ((kind, value),) = sample.values.items()
        name = kind.split(":")[2] if period else ""
        if kind == "samples:count:cpu:nanoseconds" and period:
            name, sample.values = "process_cpu", {"cpu:nanoseconds:cpu:nanoseconds": value * period}
        elif kind.startswith("off_cpu:nanoseconds:") and not period:
            name = "off_cpu"
        sample.labels["__name__"] = name or sample.labels.get("__name__")
        sample.stack = sample.stack[:1000]
        complaint = time_complaint(sample.start_ns)
        if complaint or not sample.labels["__name__"]:
            raise Refusal(400, (complaint or "invalid metric name").encode())
        return sample
