"""Profiles for the flame graph tests, and their expected figures, worked out the slow way."""

import json
import random
import subprocess
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from harness import BUILD, UNRESOLVED, Stack, run_jprof

Stacks = Counter[Stack]

INTERPRETED, C1, C2, INLINED, NATIVE, KERNEL, CLASS = 1, 2, 3, 4, 8, 9, 10
UNITS = {"cpu": "samples", "wall": "samples", "alloc": "bytes", "lock": "nanoseconds"}
CALLS = {
    "Main.main": ["shop/Orders.place", "shop/Search.find", "shop/Tree.walk"],
    "shop/Orders.place": ["shop/Db.query", "util/Json.write", "util/Map.get"],
    "shop/Search.find": ["shop/Db.query", "util/Map.get"],
    "shop/Tree.walk": ["shop/Tree.walk", "shop/Tree.walk", "util/Map.get"],
    "shop/Db.query": ["write", "util/Json.write"],
    "write": ["tcp_sendmsg_[k]"],
}
KINDS = {"Main.main": [INTERPRETED], "write": [NATIVE], "tcp_sendmsg_[k]": [KERNEL]}

HOSTILE_NAMES = [
    "</script><script>window.hacked=1</script>",
    "<img src=x onerror=window.hacked=1>",
    "<!--<script>",
    "quote \" ' \\ ` ${x} &amp; ]]>",
    "__proto__",
    "a=b&zoom=1#%zz $& $'",
    "🔥 火",
    "worker 7",
]


@dataclass
class Sample:
    stack: Stack
    value: int
    event: str = "cpu"
    seconds: float = 0
    labels: dict[str, str] = field(default_factory=dict)
    kinds: tuple[int, ...] = ()
    lines: tuple[int, ...] = ()
    candidates: str = ""


def random_sample(rng: random.Random, event: str) -> Sample:
    stack = ["Main.main"]
    while stack[-1] in CALLS and rng.random() < 0.85:
        stack.append(rng.choice(CALLS[stack[-1]]))
    labels = {
        "process": rng.choice(["shop", "batch"]),
        "thread": rng.choice(["main", "pool-1", "pool-2"]),
        "zone": rng.choice(["east", "west"]),
    }
    if event == "wall":
        labels["state"] = "sleeping" if "write" in stack else rng.choice(["running", "runnable"])
    return Sample(
        tuple(stack),
        rng.randint(1, 4) * (2**30 if event == "alloc" else 1),
        event,
        rng.randrange(10) + 0.5,
        labels,
        tuple(rng.choice(KINDS.get(name, [C2, C2, C2, C2, C1, INLINED])) for name in stack),
        tuple(rng.choice([10, 10, 20]) for _ in stack),
    )


def shop_samples() -> list[Sample]:
    rng = random.Random(5)
    return [random_sample(rng, event) for event in ["cpu", "wall", "alloc"] for _ in range(400)]


def sample_row(sample: Sample) -> list[object]:
    """As write_profile.c reads it."""
    frames = []
    for i, name in enumerate(sample.stack):
        kind, line = (sample.kinds[i], sample.lines[i]) if sample.kinds else (C2, 0)
        file = sample.candidates if name == UNRESOLVED else f"{name.split('.')[0]}.java"
        frames.append(
            [name.removesuffix("_[k]"), kind, file if line or name == UNRESOLVED else "", line]
        )
    return [sample.event, UNITS[sample.event], sample.seconds, sample.value, sample.labels, frames]


def run_writer(given: object, path: Path) -> Path:
    command = [BUILD / "tests/write_profile", path]
    subprocess.run(command, input=json.dumps(given).encode(), check=True)
    return path


def write_profile(samples: list[Sample], path: Path) -> Path:
    return run_writer([sample_row(sample) for sample in samples], path)


def report(path: Path, stacks: Stacks, *options: str, base: Stacks | None = None) -> Path:
    """Runs `jprof report` on folded stacks."""
    inputs: list[object] = []
    for name, given in [("base", base), ("input", stacks)]:
        if given is not None:
            folded = path.with_name(f"{name}.folded")
            lines = [f"{';'.join(stack)} {value}\n" for stack, value in given.items()]
            folded.write_text("".join(lines), encoding="utf-8")
            inputs += ["--base", folded] if name == "base" else [folded]
    result = run_jprof("report", *inputs, *options, "-o", path)
    assert result.returncode == 0, result.stderr
    return path


def fold(
    samples: list[Sample], event: str = "cpu", keep: Callable[[Sample], bool] = bool
) -> Stacks:
    stacks = Stacks()
    for sample in samples:
        if sample.event == event and keep(sample):
            stacks[sample.stack] += sample.value
    return stacks


def rewrite(stacks: Stacks, change: Callable[[Stack], Iterable[str] | None]) -> Stacks:
    """Each stack changed, or left out where that gives None."""
    changed = Stacks()
    for stack, value in stacks.items():
        if (new := change(stack)) is not None:
            changed[tuple(new)] += value
    return changed


def weigh(stacks: Stacks, keep: Callable[[Stack], object]) -> int:
    return sum(value for stack, value in stacks.items() if keep(stack))


def under(stacks: Stacks, path: Stack) -> int:
    return weigh(stacks, lambda stack: stack[: len(path)] == path)


def paths(stacks: Stacks) -> list[Stack]:
    return sorted({stack[:depth] for stack in stacks for depth in range(1, len(stack) + 1)})


def extent(stacks: Stacks, path: Stack, zoom: Stack = ()) -> tuple[float, float]:
    """A box's left edge and width, as fractions, when siblings are in the order of their names."""
    whole = under(stacks, zoom)

    def is_left(stack: Stack) -> bool:
        return stack[: len(zoom)] == zoom and stack < path and stack != path[: len(stack)]

    return weigh(stacks, is_left) / whole, under(stacks, path) / whole
