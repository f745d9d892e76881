"""Runs tests/traces/Requests.java, and judges labels by the ids that its stacks spell."""

import re
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .folded import Stack
from .jdks import Jdk
from .jprof import Run, profile, report_stacks
from .paths import CACHE, ROOT
from .process import Process, java_command, start
from .requirements import need

JARS = CACHE / "traces"
SOURCE = ROOT / "tests/traces/Requests.java"
KEYS = ("trace_id", "span_id", "endpoint")
PLACES = ("inRoot", "inChild", "inOtherTrace", "between")
SPELLED_BITS = 24
EXACT_FRAMES = ("-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Requests::work")


def sdk_jars() -> list[Path]:
    need(JARS.exists(), f"{JARS}, from `make test-programs`")
    return sorted(jar for jar in JARS.glob("*.jar") if "javaagent" not in jar.name)


def agent_flags(*instrumentations: str, ratio: float = 1) -> list[str]:
    """It exports nothing. With `instrumentations` it has only those, and starts much sooner.

    It records `ratio` of the requests.
    """
    sdk_jars()
    settings = [f"{signal}.exporter=none" for signal in ("traces", "metrics", "logs")]
    settings += ["javaagent.logging=none", "traces.sampler=parentbased_traceidratio"]
    settings += [f"traces.sampler.arg={ratio}"]
    settings += ["instrumentation.common.default-enabled=false"] if instrumentations else []
    settings += [f"instrumentation.{name}.enabled=true" for name in instrumentations]
    jar = next(JARS.glob("*javaagent*.jar"))
    quick = ["-XX:TieredStopAtLevel=1"] if instrumentations else []
    return [f"-javaagent:{jar}", *quick, *(f"-Dotel.{setting}" for setting in settings)]


def requests_command(jdk: Jdk, *options: str, flags: Sequence[str] = ()) -> list[str]:
    own = list(EXACT_FRAMES)
    if "http" in options:
        ratio = 0.5 if "unsampled" in options else 1
        own += agent_flags("java-http-server", "opentelemetry-api", ratio=ratio)
    return java_command(jdk, SOURCE, *options, flags=[*own, *flags], classpath=sdk_jars())


def start_requests(jdk: Jdk, *options: str, flags: Sequence[str] = ()) -> Process:
    return start(requests_command(jdk, *options, flags=flags))


def counts_of(jvm: Process) -> tuple[int, int]:
    """Its requests and its collections so far."""
    jvm.send("")
    found = jvm.expect(r"requests=(\d+) collections=(\d+)")
    return int(found[1]), int(found[2])


@dataclass(frozen=True)
class Labelled:
    trace_id: str
    span_id: str
    endpoint: str
    stack: Stack


def labelled_stacks(file: Path, event: str) -> Counter[Labelled]:
    """A label that a sample lacks is empty."""
    groups = [word for key in KEYS for word in ("--group-by", key)]
    found: Counter[Labelled] = Counter()
    for stack, value in report_stacks(file, "-e", event, *groups).items():
        text = "\n".join(stack[: len(KEYS)])
        labels = [re.search(rf"^\[{key}=(.*)\]$", text, re.M) for key in KEYS]
        trace_id, span_id, endpoint = (label[1] if label else "" for label in labels)
        found[Labelled(trace_id, span_id, endpoint, stack)] += value
    return found


@dataclass
class Verdict:
    """Values of the samples whose stacks tell the truth."""

    right: int = 0
    unlabelled: int = 0
    outside: int = 0
    wrong: list[Labelled] = field(default_factory=list)
    # Of those that are right: by place, endpoint, and the last digit of the trace id.
    endpoints: Counter[tuple[str, str, str]] = field(default_factory=Counter)
    traces: set[str] = field(default_factory=set)

    @property
    def share(self) -> float:
        return self.right / (self.right + self.unlabelled)

    def merge(self, other: "Verdict") -> None:
        self.right += other.right
        self.unlabelled += other.unlabelled
        self.outside += other.outside
        self.wrong += other.wrong
        self.endpoints += other.endpoints
        self.traces |= other.traces

    def add(self, sample: Labelled, value: int) -> None:
        methods = [frame.rpartition(".")[2] for frame in sample.stack if "Requests" in frame]
        place = next((method for method in methods if method in PLACES), None)
        bits = "".join("01"[method == "one"] for method in methods if method in ("zero", "one"))
        if not place or "work" not in methods:
            return
        if place == "between":
            self.outside += value
            self.wrong += [sample] if sample.trace_id else []
        elif not sample.trace_id:
            self.unlabelled += value
        elif bits == f"{int(sample.trace_id[-4:] + sample.span_id[-2:], 16):0{SPELLED_BITS}b}":
            self.right += value
            self.traces.add(sample.trace_id)
            self.endpoints[place, sample.endpoint, sample.trace_id[-1]] += value
        else:
            self.wrong.append(sample)


def judge_file(file: Path, event: str) -> Verdict:
    verdict = Verdict()
    for sample, value in labelled_stacks(file, event).items():
        verdict.add(sample, value)
    return verdict


def judge(pid: int, events: str, *args: object) -> tuple[dict[str, Verdict], Run]:
    """Profiles a process, and judges each event."""
    with tempfile.TemporaryDirectory(prefix="jprof-test-") as folder:
        file = Path(folder, "out.pb.gz")
        run = profile("-p", pid, "-e", events, "-o", file, *args)
        names = [event.partition("=")[0] for event in events.split(",")]
        return {name: judge_file(file, name) for name in names}, run
