"""Several events in the daemon, for a JVM that starts after it."""

import pytest
from wire import read_pprof

from harness import java_command, report_stacks, start
from harness.cgroup import in_cgroup
from harness.daemon import Daemon, windows
from oracle import modes


def test_every_window_holds_every_event(any_jdk, store, cgroup):
    def stored(event):
        return report_stacks("--store", store, "-e", event)

    def jvm(program):
        return start([*in_cgroup(cgroup), *java_command(any_jdk, program, flags=["-Xmn16m"])])

    options = ("--cgroup", cgroup, "-e", "cpu,alloc,lock", "-F", 499, "--interval", "400ms")
    with Daemon(store, *options) as daemon, jvm("Contention") as locks, jvm("Allocations") as heap:
        daemon.await_windows(2)
        before = stored("lock").matching("Contention.useMonitor").total()
        waited = modes.play_round(locks, 700)["monitor"]
        allocated = modes.play_round(heap, 500)["bytes"]
        daemon.await_windows(2)
        daemon.stop()
    seen = stored("lock").matching("Contention.useMonitor").total() - before
    assert seen == pytest.approx(waited, rel=0.15)
    served = stored("alloc").matching("Rounds.serve;.*Allocations.round")
    assert served.total() == pytest.approx(allocated, rel=0.1)
    assert stored("cpu").matching("Allocations.round")

    # A wait that never ends is shared out between the windows, with none of it counted twice.
    recent = windows(store)[-4:-1]
    stuck = report_stacks(*recent, "-e", "lock").matching(r"Contention\$Vault$").total()
    elapsed = sum(read_pprof(path.read_bytes()).duration_ns for path in recent)
    assert stuck == pytest.approx(elapsed, rel=0.15)
