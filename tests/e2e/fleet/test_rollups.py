"""The daemon's roll-ups. tests/unit has their bounds, and their answers in any history."""

import time

import pytest
from stores import add_window, sample

from harness import parse_folded, run_jprof, wait_until
from harness.daemon import Daemon, windows


@pytest.mark.sanitize
def test_a_store_without_rollups_gets_them_and_gives_the_same_answers(store, idle):
    start = int(time.time()) - 3600
    for number in range(1, 33):
        add_window(store, number, [sample(f"main;job{number}", number)], start + 10 * number)
    before = {path: path.read_bytes() for path in windows(store)}

    def report():
        done = run_jprof("report", "--store", store, "--match", "service=shop")
        return dict(parse_folded(done.stdout)), done.stderr

    expected = {("main", f"job{number}"): number for number in range(1, 33)}
    assert report() == (expected, "")
    with Daemon(store, *idle) as daemon:
        oldest = store / "rollup-0000000001-0000000008-8"
        wait_until(oldest.exists, "the oldest roll-up, which is made last")
        daemon.await_metric("jprof_store_rollups", 4)
        daemon.await_metric("jprof_store_rollup_bytes", 4 * 4096)
        daemon.stop()
    assert oldest.read_bytes().startswith(b"jprof-rollup 2\n")
    assert oldest.stat().st_mode & 0o777 == 0o600
    assert (store / "format").read_text() == "jprof-store 1\n"
    assert all(path.read_bytes() == data for path, data in before.items())
    assert report() == (expected, "")

    deleted, corrupt = windows(store)[:2]
    deleted.unlink()
    corrupt.write_bytes(bytes(len(before[corrupt])))
    del expected["main", "job1"], expected["main", "job2"]
    stacks, message = report()
    assert stacks == expected
    assert f"skipping the corrupt window {corrupt.name}: not gzip data" in message
