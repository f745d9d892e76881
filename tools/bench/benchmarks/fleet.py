"""The daemon at 19 Hz beside 10 JVMs and steady process churn: CPU, memory and bytes uploaded.

FLEET_MINUTES=30 (`make bench-soak`) runs long enough to show whether memory stays flat.
FLEET_LOAD=0.05 lets the JVMs run for only that share of the time, on a machine that others need.
The frequency rises to make up for it, so that there are about as many samples.
"""

import contextlib
import os
import re
import signal
import statistics
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from harness import WORKLOADS, Process, default_jdk, need_root, start
from harness.cgroup import in_cgroup, temporary_cgroup
from harness.daemon import Daemon

from ..table import Table, percent, verdict

MIB = 1 << 20
CPU_TARGET = 0.005
MEMORY_TARGET = 120 * MIB
FLAT = 1.05
INTERVAL = 10
JVMS = ["javac", "h2", "tomcat"] * 3 + ["javac"]
# Up to 25 processes a second, some of which compute for a few milliseconds.
CHURN = """echo ready; while :; do
    ls /usr/bin >/dev/null; sleep 0.15; head -c 2M /dev/zero | sha256sum >/dev/null
done"""


@dataclass
class Reading:
    time: float
    metrics: dict[str, float]

    def total(self, name: str) -> float:
        return sum(value for series, value in self.metrics.items() if series.startswith(name))


class Sink(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextlib.contextmanager
def backend() -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), Sink) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_address[1]}"
        server.shutdown()


def work(jvms: list[Process], seconds: float, load: float) -> None:
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        for number, share in ((signal.SIGCONT, load), (signal.SIGSTOP, 1 - load)):
            for jvm in jvms if share else []:
                jvm.signal(number)
            time.sleep(share)


def report(readings: list[Reading], peak: int) -> None:
    first, last = readings[0], readings[-1]
    seconds = last.time - first.time

    def growth(name: str) -> float:
        return last.total(name) - first.total(name)

    cpu = growth("process_cpu_seconds_total")
    share = cpu / seconds / len(os.sched_getaffinity(0))
    samples, windows = growth("jprof_samples_total"), growth("jprof_windows_written_total")
    memory = [reading.total("process_resident_memory_bytes") for reading in readings]
    quarter = max(len(memory) // 4, 1)
    levels = [
        statistics.median(memory[i * quarter : (i + 1) * quarter] or memory) for i in range(4)
    ]

    table = Table("figure" + " " * 32, "value" + " " * 24, "target" + " " * 10, "verdict")
    table.row("share of the host's CPU", percent(share, 1), "0.5%", verdict(share <= CPU_TARGET))
    table.row("peak RSS", f"{peak / MIB:.1f} MiB", "120 MiB", verdict(peak <= MEMORY_TARGET))
    if seconds >= 600:
        trend = ", ".join(f"{level / MIB:.1f}" for level in levels)
        table.row(
            "RSS by quarter, MiB", trend, "last <= 2nd + 5%", verdict(levels[3] <= FLAT * levels[1])
        )
    for figure, value in {
        "samples a second": f"{samples / seconds:.1f}",
        "complete": percent(growth("jprof_samples_complete_total"), samples),
        "lost": f"{growth('jprof_samples_lost_total'):.0f}",
        "daemon's CPU a sample": f"{cpu / samples * 1e6:.0f} us",
        "stored a window": f"{growth('jprof_store_bytes') / windows / 1024:.1f} KiB",
        "uploaded a sample": f"{growth('jprof_upload_bytes_total') / samples:.0f} B",
        "requests a window": f"{growth('jprof_upload_requests_total') / windows:.1f}",
    }.items():
        table.row(figure, value, "", "")


def run() -> None:
    need_root()
    minutes = float(os.environ.get("FLEET_MINUTES", "1"))
    load = float(os.environ.get("FLEET_LOAD", "1"))
    jdk, flags = default_jdk(), ["-Xmx256m"]
    with contextlib.ExitStack() as stack:
        cgroup = stack.enter_context(temporary_cgroup())
        store = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        commands = [WORKLOADS[name].command(jdk, 10**6, 0, flags) for name in JVMS]
        jvms = [stack.enter_context(Process([*in_cgroup(cgroup), *each])) for each in commands]
        stack.enter_context(start([*in_cgroup(cgroup), "sh", "-c", CHURN]))
        url = stack.enter_context(backend())
        work(jvms, 20, load)
        options = ("--cgroup", cgroup, "-F", round(19 / load), "--pyroscope", url)
        daemon = stack.enter_context(Daemon(store, *options))
        work(jvms, 1.5 * INTERVAL, load)
        readings = [Reading(time.monotonic(), daemon.metrics())]
        for _ in range(round(minutes * 60 / INTERVAL)):
            work(jvms, INTERVAL, load)
            readings.append(Reading(time.monotonic(), daemon.metrics()))
        assert all(jvm.alive() for jvm in jvms), "a JVM has died"
        peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{daemon.pid}/status").read_text())
        daemon.stop()
    report(readings, int(peak[0]) * 1024)
