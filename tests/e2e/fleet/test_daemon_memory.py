"""The daemon drops its caches as they grow, and its stacks are none the worse."""

import pytest

from harness import default_jdk, parse_folded, run_jprof, start_workload
from harness.daemon import Daemon, windows
from oracle.bytecode import Bytecode
from oracle.tally import Tally


@pytest.mark.sanitize
def test_stacks_are_right_after_the_caches_are_dropped(store):
    jdk = default_jdk()
    with start_workload("javac", jdk) as one, start_workload("javac", jdk) as two:
        options = ("-p", f"{one.pid},{two.pid}", "-F", 2999, "--interval", "500ms")
        with Daemon(store, *options) as daemon:
            daemon.await_metric("jprof_cache_renewals_total")
            before = len(windows(store))
            daemon.await_windows(2)
            daemon.await_metric("jprof_samples_total", daemon.metric("jprof_samples_total") + 1000)
            daemon.stop()
    report = run_jprof("report", *windows(store)[before:], "--lines", "--annotate", "-o", "-")
    stacks = parse_folded(report.stdout)
    assert stacks.matching(r"JavaCompiler\.compile").total() > 50, stacks.describe()
    Tally(stacks, Bytecode(jdk, stacks).check).require(right=0.9, wrong=0.005)
