"""Checks calls against the callers' bytecode, as javap prints it."""

import itertools
import re
import subprocess
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness import Jdk, Stack

from .frames import Fault, JavaFrame, java_frames
from .gaps import check_gaps

CLASS = re.compile(r"(?:\w+ )*(?:class|interface) ([^ <]+)(.*) \{")
MEMBER = re.compile(r"  (?=\S)(?:.*?([^ (]+)\(.*|.*);")
INVOKE = re.compile(r" +(\d+): invoke(\w+) .*// \w+ (?:#\d+:)?(?:(\S+)\.)?([^.:]+):.*")
LINE = re.compile(r" +line (\d+): (\d+)")
# Their real callee is chosen at run time, by a method handle or by the JVM.
INDIRECT = re.compile(
    r"java/lang/invoke/(MethodHandle\.(invoke(Exact|Basic)?|linkTo\w+)|VarHandle\.\w+)"
    r"|jdk/internal/vm/Continuation\.enterSpecial"
)


@dataclass(frozen=True)
class Call:
    opcode: str
    holder: str
    method: str


@dataclass
class Method:
    calls: dict[int, Call] = field(default_factory=dict)  # by bytecode index
    lines: dict[int, int] = field(default_factory=dict)  # by the first index of each line

    def calls_on(self, line: int | None) -> Iterator[Call]:
        for index, call in self.calls.items():
            starts = [start for start in self.lines if start <= index]
            if not starts or self.lines[max(starts)] == line:
                yield call


@dataclass
class Class:
    parent: str | None
    overloads: defaultdict[str, list[Method]] = field(default_factory=lambda: defaultdict(list))


def _parent(declaration: str) -> str | None:
    while "<" in declaration:
        declaration = re.sub(r"<[^<>]*>", "", declaration)
    parent = re.search(r" extends ([^ ,]+)", declaration)
    return parent[1].replace(".", "/") if parent else None


def parse_javap(text: str) -> dict[str, Class]:
    classes: dict[str, Class] = {}
    holder, method = "", Method()
    for row in text.split("\n"):
        if match := LINE.fullmatch(row):
            method.lines[int(match[2])] = int(match[1])
        elif match := INVOKE.fullmatch(row):
            call = Call(match[2], (match[3] or holder).strip('"'), match[4].strip('"'))
            method.calls[int(match[1])] = call
        elif match := CLASS.fullmatch(row):
            holder = match[1].replace(".", "/")
            classes[holder] = Class(_parent(match[2]))
        elif (match := MEMBER.fullmatch(row)) and (match[1] or row.endswith("{};")):
            name = match[1] or "<clinit>"
            method = Method()
            is_constructor = name.replace(".", "/") == holder
            classes[holder].overloads["<init>" if is_constructor else name].append(method)
    return classes


class Bytecode:
    """The classes that some stacks name. Those made at run time have no file, and stay unknown."""

    def __init__(
        self,
        jdk: Jdk,
        stacks: Iterable[Stack],
        classpath: Sequence[Path] = (),
        places: Sequence[Sequence[str]] = ((),),
    ) -> None:
        """Each of `places` tells javap where to look. The first that has a class wins."""
        self.jdk = jdk
        self.classes: dict[str, Class] = {}
        self._verdicts: dict[tuple[str, int | None, str], Fault | None] = {}
        javap = [str(jdk.tool("javap")), "-J-XX:TieredStopAtLevel=1", "-p", "-c", "-l"]
        javap += ["-cp", ":".join(map(str, classpath))] if classpath else []
        names = {frame.holder for stack in stacks for frame in java_frames(stack)}
        for place in places:
            if missing := names - self.classes.keys():
                # Status 1 only says that some class was not found.
                command = [*javap, *place, *missing]
                done = subprocess.run(command, capture_output=True, text=True, check=False)
                self.classes |= parse_javap(done.stdout)
        if names and not self.classes:
            raise RuntimeError(f"javap found no class to check against: {done.stderr}")

    def _may_inherit(self, holder: str | None, ancestor: str) -> bool:
        while holder in self.classes and holder != ancestor:
            holder = self.classes[holder].parent
        return holder is not None

    def _reaches(self, call: Call, callee: JavaFrame) -> bool:
        if call.opcode == "dynamic" or INDIRECT.fullmatch(f"{call.holder}.{call.method}"):
            return True
        if call.method != callee.method:
            return False
        if call.method == "<init>":
            return call.holder == callee.holder
        return call.opcode != "static" or self._may_inherit(call.holder, callee.holder)

    def _judge(self, frame: JavaFrame, callee: JavaFrame | None) -> Fault | None:
        overloads = self.classes[frame.holder].overloads.get(frame.method)
        if not overloads:
            return Fault("no such method", frame.name)
        if frame.line and not any(frame.line in method.lines.values() for method in overloads):
            return Fault("line outside its method", str(frame))
        calls = (call for method in overloads for call in method.calls_on(frame.line))
        if callee is None or any(self._reaches(call, callee) for call in calls):
            return None
        kind = "call not in the bytecode" if frame.line else "caller without a line"
        return Fault(kind, f"{frame} -> {callee.name}")

    def check_frame(self, frame: JavaFrame, callee: JavaFrame | None) -> Fault | None:
        if frame.holder not in self.classes or INDIRECT.fullmatch(frame.name):
            return None
        # The bytecode does not say what native code, or the JVM, calls.
        callee = None if frame.natives or (callee and callee.method == "<clinit>") else callee
        key = (frame.name, frame.line, callee.name if callee else "")
        if key not in self._verdicts:
            self._verdicts[key] = self._judge(frame, callee)
        return self._verdicts[key]

    def check(self, stack: Stack) -> Fault | None:
        if fault := check_gaps(stack):
            return fault
        frames = java_frames(stack)
        pairs = itertools.zip_longest(frames, frames[1:])
        return next(filter(None, itertools.starmap(self.check_frame, pairs)), None)
