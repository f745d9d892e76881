"""Judges inferred inlining in an arm64 guest, as the benchmark `inlining` does on this machine."""

from collections import Counter
from pathlib import Path

from bench import kernels
from harness import WORKLOADS
from harness.compile import cached
from harness.workloads import SOURCES
from oracle.inlining import FLAGS, parse_table

from . import guest
from .trial import java, provide_sources

SAMPLED_SECONDS = 3


def command(name: str, major: int) -> str:
    if name == "generated":
        text = kernels.source(100 * major)
        folder = cached("kernels", [text], lambda out: Path(out, "Kernels.java").write_text(text))
        return java(major, folder / "Kernels.java", flags=FLAGS)
    workload = WORKLOADS[name]
    source = SOURCES / f"{workload.main}.java"
    return java(major, source, 9999, 0, flags=FLAGS, classpath=workload.jars)


def judge(name: str, major: int, warmup: float) -> dict[str, Counter[str]]:
    """By tier, how the samples in compiled code fare."""
    script = f"""
        {provide_sources(major)}
        {command(name, major)} >jvm.log 2>&1 &
        pid=$!
        sleep {warmup}
        perf record -qN -e cpu-clock:u -F 1499 -o /tmp/data -p $pid sleep {SAMPLED_SECONDS}
        kill -STOP $pid
        perf script -i /tmp/data -F ip | sort | uniq -c | while read -r count pc; do
            echo "$pc $count"
        done >samples
        {guest.BUILD}/tests/inlining_oracle judge $pid <samples >verdicts
    """
    done = guest.run_script(script, f"inlining-{name}", [major], root="tools")
    return dict(parse_table(done.read("verdicts")))
