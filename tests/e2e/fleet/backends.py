"""Backends on loopback that record what they accept, and misbehave on request."""

import gzip
import json
import sys
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from wire import Sample, fields, first, numbers, read_pprof


@dataclass
class Request:
    path: str
    headers: dict
    body: bytes
    time: float


class Refusal(Exception):
    def __init__(self, status, body=b"", headers=None):
        self.status, self.body, self.headers = status, body, headers or {}


class Backend:
    """`fault`, given a request, may raise a Refusal or block. `samples` holds what was accepted."""

    def __init__(self, fault=None, tls=None, listening=True):
        self.fault, self.requests, self.samples = fault, [], []
        self.released = threading.Event()
        backend = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                answer = backend.answer(Request(self.path, self.headers, body, time.monotonic()))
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
            self.samples += self.accept(request)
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
                age = time.time() - profile.start_ns / 1e9
                valid(profile.size <= 4 << 20, "payload size exceeds limit of 4.2 MB")
                self.require(profile.size <= 2 << 20, 429, "resource_exhausted", "rate limit")
                valid(len(profile.samples) <= 16000, "exceeds the samples count limit")
                valid(-600 < age < 3600, "is outside of ingestion window")
                for sample in profile.samples:
                    sample.labels |= labels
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
        accepted = []
        for process in map(fields, export[1]):
            pairs = map(fields, fields(first(process, 1))[1])
            labels = {first(pair, 1).decode(): _attribute_value(first(pair, 2)) for pair in pairs}
            for profile in map(fields, fields(first(process, 2))[2]):
                for sample in map(fields, profile[2]):
                    locations = numbers(fields(tables[7][first(sample, 1)])[1])
                    stack = tuple(frames[index] for index in locations)[::-1]
                    accepted.append(Sample(stack, labels, sum(numbers(sample[4]))))
        return accepted
