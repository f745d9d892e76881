"""Recordings that are damaged, too large, unfinished or hostile."""

import struct

import pytest

from harness import report_stacks, run_jprof
from jfr.tiny import (
    START_NS,
    TYPES,
    allocation,
    chunk,
    event,
    numbers,
    pools,
    sample,
    text,
    usual_pools,
    wait,
)
from report.reporting import refusal

pytestmark = pytest.mark.sanitize

GOOD = chunk(usual_pools(), sample())
# JDK 8 fills in the rest of a header only when it finishes the chunk.
UNFINISHED = b"FLR\0\0\2\0\0" + bytes(range(200, 248)) + GOOD[56:]


@pytest.fixture
def save(tmp_path):
    def write(content):
        (tmp_path / "odd.jfr").write_bytes(content)
        return tmp_path / "odd.jfr"

    return write


def with_header(offset, layout, value):
    return GOOD[:offset] + struct.pack(layout, value) + GOOD[offset + struct.calcsize(layout) :]


def many_references_to_a_long_text():
    methods = range(1, 3001)
    trace = numbers(0, len(methods), *(part for key in methods for part in (key, 1, 1)))
    values = {"Symbol": [text("x" * 10**5)], "Method": [numbers(1, 1, 1)] * len(methods)}
    return chunk(pools(values | {"Trace": [trace]}), sample())


REFUSED = {
    "old version": (with_header(4, ">H", 0), "version 0.1"),
    "huge chunk": (with_header(8, ">q", 2**40), "over 1 GiB"),
    "no clock": (with_header(56, ">q", 0), "chunk 1 of this JFR recording is damaged"),
    "metadata elsewhere": (with_header(24, ">q", 10**6), "damaged"),
    "garbage after a chunk": (GOOD + bytes(100), "chunk 2 of this JFR recording is damaged"),
    "event of no size": (chunk(usual_pools(), sample(), bytes(2)), "damaged"),
    "event too short": (chunk(usual_pools(), event("jdk.ExecutionSample", b"\1"), sample()), "dam"),
    "type that holds itself": (chunk(usual_pools(), types=TYPES | {"Class": "a:Class"}), "damaged"),
    "work without end": (many_references_to_a_long_text(), "damaged"),
    "endless waits": (chunk(usual_pools(), wait(2**62)), "2^62"),
    "cut in its only chunk": (GOOD[:-1], "no finished chunk"),
    "being written": (chunk(usual_pools(), sample(), state=255), "no finished chunk"),
    "no header, before a chunk": (GOOD + UNFINISHED + GOOD, "chunk 2 of this JFR recording is dam"),
    "no samples": (chunk(usual_pools()), "has no samples"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_bad_recording_is_refused_by_name(save, name):
    content, cause = REFUSED[name]
    assert cause in refusal(save(content)).partition("odd.jfr: ")[2]


def test_the_chunk_that_jdk_8_did_not_finish_is_left_out(save):
    path = save(GOOD + UNFINISHED + bytes(3 << 20))
    assert report_stacks(path) == {("shop/App.run",): 1}
    assert "cut short" in run_jprof("report", path).stderr


def test_what_a_killed_jvm_had_flushed_is_read(save):
    path = save(GOOD + chunk(usual_pools(), sample(), second=10, state=3))
    assert report_stacks(path) == {("shop/App.run",): 2}
    assert "cut short, so only its first 20.0 s were read" in run_jprof("report", path).stderr


@pytest.mark.parametrize(
    ("encoded", "name"),
    [
        (numbers(2, 1), "pooled"),
        (numbers(4, 3, 0xE4, 0xD83D, 0xDE00), "ä😀"),
        (b"\3\6\xed\xa0\xbd\xed\xb8\x80", "😀"),
        (b"\5\2\xe4b", "äb"),
        (text("a\x1b[2J"), "a?[2J"),
    ],
)
def test_each_encoding_of_a_name_stays_text(save, encoded, name):
    assert report_stacks(save(chunk(usual_pools(encoded), sample()))) == {(f"shop/App.{name}",): 1}


def test_a_sample_with_no_stack_is_counted_and_marked(save):
    stacks = report_stacks(save(chunk(usual_pools(), sample(stack=0), sample(stack=9))))
    assert stacks == {("[incomplete: no stack recorded]",): 2}


def test_samples_keep_their_time_in_chunks_that_are_out_of_order(save):
    late = chunk(usual_pools(text("late")), sample(1500), sample(8000), second=10)
    path = save(late + chunk(usual_pools(text("early")), sample(1500), sample(9000)))
    since, until = (START_NS // 10**9 + second for second in (5, 15))
    chosen = report_stacks(path, "--since", since, "--until", until)
    assert chosen == {("shop/App.early",): 1, ("shop/App.late",): 1}


def test_cpu_is_shown_even_if_the_first_chunk_has_none(save):
    path = save(chunk(usual_pools(), wait(5)) + chunk(usual_pools(), sample(1500), second=10))
    assert report_stacks(path, "--since", "+11s", "--until", "+12s") == {("shop/App.run",): 1}
    assert report_stacks(path, "-e", "lock", "--until", START_NS // 10**9 + 1).total() == 5_000_000


def test_hits_of_a_counter_are_not_called_cpu(save):
    setting = event("jdk.ActiveSetting", numbers(0) + text("event") + text("page-faults"))
    constants = usual_pools(state="STATE_DEFAULT")
    first, later = chunk(constants, sample(), setting), chunk(constants, sample())
    assert report_stacks(save(first + later), "-e", "page-faults").total() == 2
    assert "no event 'cpu'" in refusal(save(first + later), "-e", "cpu")


def test_what_a_thread_allocated_before_the_recording_is_left_out(save):
    def total(*chunks):
        return report_stacks(save(b"".join(chunks)), "-e", "alloc").total()

    samples = [usual_pools(), allocation(2, 10), allocation(1, 1000), allocation(3, 1)]
    assert total(chunk(*samples)) == 11
    assert total(chunk(*samples, event("jdk.ThreadStart", numbers(0, 1, 2)))) == 1011
    assert total(chunk(*samples, event("jdk.ThreadStart", numbers(0, 1, 0)))) == 11
    assert total(chunk(*samples), chunk(*samples, second=10)) == 11 + 1011
    assert total(chunk(*samples), chunk(*samples, second=60)) == 11 + 11


@pytest.mark.parametrize(
    "name", ["shop.App$$Lambda+0x00007f0001000c00.123", "shop.App$$Lambda$7.9"]
)
def test_a_generated_class_is_spelt_as_jprof_spells_it(save, name):
    symbols = pools({"Symbol": [text(name)]})
    stacks = report_stacks(save(chunk(symbols, usual_pools(), symbols, sample())))
    assert list(stacks) == [("shop/App$$Lambda.run",)]
