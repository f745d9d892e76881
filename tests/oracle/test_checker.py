"""The oracle must accept what the JVM itself reports, and reject stacks spoilt on purpose."""

import functools
import itertools
import random
import re

import pytest

from harness import UNRESOLVED, Folded, all_jdks, compile_java, default_jdk
from oracle.bytecode import Bytecode
from oracle.checker import LINKING
from oracle.gaps import lost_frames
from oracle.generator import generate
from oracle.library import ROOT, WORK
from oracle.tally import Tally
from oracle.trial import checker_for, judge_generated, start_program

PROGRAM = generate(1)


def as_jprof_writes(caller, element):
    name, place = re.fullmatch(r"(?:app//|java\.base[^/]*/)?(.*)\((.*)\)", element).groups()
    holder, _, method = name.rpartition(".")
    holder = re.sub(r"(?<=\$\$Lambda).*|/(0x)?[0-9a-f]+$", "", holder).replace(".", "/")
    line = re.search(r":\d+$", place)
    if LINKING.fullmatch(f"{holder}.{method}") and caller.startswith(("Oracle", "app//Oracle")):
        # Generated code never calls these itself, and Java's traces leave the JVM's frames out.
        yield "JavaCalls::call_helper"
        yield "call_stub"
    elif caller.endswith("(Native Method)"):
        yield "call_stub"
    yield f"{holder}.{method}{line[0] if line else ''}_[j]"
    if place == "Native Method":
        yield f"Java_{holder}_{method}"


def stack_of(trace):
    calls = itertools.pairwise(["", *trace.split(", ")[::-1]])
    return tuple(frame for call in calls for frame in as_jprof_writes(*call))


@functools.cache
def true_stacks(jdk):
    """From Thread.getStackTrace."""
    flags = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+ShowHiddenFrames"]
    with start_program(PROGRAM, jdk, flags, 200) as jvm:
        jvm.expect("^traced")
    traces = re.findall(r"^trace \[(.+)\]", jvm.output, re.M)
    return Folded(map(stack_of, traces))


@functools.cache
def checker(jdk):
    return checker_for(PROGRAM, jdk, true_stacks(jdk))


@pytest.mark.parametrize("jdk", all_jdks(), ids=str)
def test_the_jvms_own_traces_are_right(jdk):
    tally = Tally(true_stacks(jdk), checker(jdk).check)
    assert tally.right == tally.samples == 200, tally.report()


def test_a_trace_taken_while_a_class_loads_is_right():
    (line,) = PROGRAM.methods[ROOT]
    callers = f"{WORK}(Oracle.java:{min(PROGRAM.methods[WORK])}), {ROOT}(Oracle.java:{line})"
    trace = f"java.lang.ClassLoader.loadClass(Unknown Source), {callers}"
    assert checker(default_jdk()).check(stack_of(trace)) is None


def generated_callers(stack):
    return [i for i, frame in enumerate(stack[:-1]) if re.match(r"Oracle\.\w+:\d", frame)]


def may_recurse_on(stack, index):
    name = stack[index].partition(":")[0]
    later = (frame for frame in stack[index:] if frame.startswith("Oracle"))
    return "recurse" in name and all(frame.startswith(f"{name}:") for frame in later)


def replace(stack, index, *frames):
    return (*stack[:index], *frames, *stack[index + 1 :])


def shift_line(frame, by):
    return re.sub(r":(\d+)", lambda line: f":{int(line[1]) + by}", frame)


SPOILERS = {
    "caller dropped": replace,
    "caller repeated": lambda s, i: replace(s, i, s[i], s[i]),
    "caller on the next line": lambda s, i: replace(s, i, shift_line(s[i], 1)),
    "caller without a line": lambda s, i: replace(s, i, re.sub(r":\d+", "", s[i])),
    "caller renamed": lambda s, i: replace(s, i, s[i].replace(".", ".x")),
    "root lost silently": lambda s, i: s[i:],
    "no Java frame": lambda s, i: ("start_thread", "memcpy"),
    "native frame inserted": lambda s, i: replace(s, 0, s[0], "memcpy"),
    "stray JNI function": lambda s, i: (*s[: i + 1], "oracle_grind1"),
    "stray library call": lambda s, i: (*s[: i + 1], "java/util/HashMap.get:1_[i]"),
    "leaf line of another method": lambda s, i: (*s[:i], shift_line(s[i], 100)),
    "dispatch from a static call": lambda s, i: (*s[:1], "itable stub"),
    "unknown leaf": lambda s, i: (*s, "[unknown]"),
    "leaf has its blob's name": lambda s, i: (*s[: i + 1], "nmethod"),
    "callers have their blob's name": lambda s, i: (*s[:2], "nmethod", *s[i + 1 :]),
    "callers have a stub's name": lambda s, i: (*s[:2], "any stub", *s[i + 1 :], s[i]),
    "all but the root missing": lambda s, i: (s[0], "any stub"),
    "native method missing": lambda s, i: (*s[: i + 1], "Java_java_lang_Object_getClass"),
    "wrong and unresolved": lambda s, i: (*s[:i], shift_line(s[i], 100), UNRESOLVED),
    "unresolved in place of a caller": lambda s, i: replace(s, 1, UNRESOLVED),
    "unresolved over a stray JNI function": lambda s, i: (*s[: i + 1], UNRESOLVED, "oracle_grind1"),
    "wrong and incomplete": lambda s, i: ("[incomplete: x]", shift_line(s[i], 100), *s[i + 1 :]),
}


@pytest.mark.parametrize("spoil", SPOILERS.values(), ids=SPOILERS)
def test_spoilt_stacks_are_wrong(spoil):
    choose = random.Random(1).choice
    stacks = true_stacks(default_jdk()).where(generated_callers)
    places = [(stack, choose(generated_callers(stack))) for stack in stacks]
    # One more or one less frame of a recursion that has not reached its end is still legal.
    spoilt = Folded(spoil(stack, i) for stack, i in places if not may_recurse_on(stack, i))
    tally = Tally(spoilt, checker(default_jdk()).check)
    assert tally.wrong >= 0.9 * tally.samples > 0, tally.report()


def whole_profile(spoil):
    """Every line that makes no call is a leaf, under some path that leads to it."""
    paths = {ROOT: ()}
    stacks = Folded()
    for name in (queue := [ROOT]):
        for number, line in PROGRAM.methods[name].items():
            here = (*paths[name], f"{name}:{number}_[j]")
            for callee in (line.calls | line.through) - paths.keys():
                paths[callee] = here
                queue.append(callee)
            if not (line.calls or line.library):
                stacks[spoil(here)] += 10
    return stacks


def test_a_profile_that_lacks_its_innermost_frames_fails():
    assert lost_frames(PROGRAM, whole_profile(lambda stack: stack)) == []
    assert "end at a call" in lost_frames(PROGRAM, whole_profile(lambda stack: stack[:-1]))[-1]
    renamed = whole_profile(lambda stack: (*stack[:2], *["any stub"] * len(stack[2:])))
    assert "methods are seen" in lost_frames(PROGRAM, renamed)[0]


def test_legal_stacks_do_not_pass_for_a_whole_profile():
    stacks = true_stacks(default_jdk()).where(lambda stack: len(stack) > 2)
    shallow = Folded({stack[:2]: 1000 for stack in stacks})
    tally = judge_generated(checker(default_jdk()), shallow)
    assert tally.right == tally.samples > 0
    assert not tally.meets()
    with pytest.raises(AssertionError, match="methods are seen"):
        tally.require()


@pytest.mark.parametrize(
    ("legal", "frames"),
    [
        (True, "A.a:1_[j];A.n_[j];Java_A_n;JavaCalls::call_helper;call_stub;A.b:2_[0]"),
        (True, "A.a:1_[j];I2C/C2I adapters;A.b:2_[0];ExceptionBlob"),
        (True, "A.a:1_[j];[incomplete: why];A.b:2_[0]"),
        (True, "A.a:1_[j];A.b_[i];[self or inlined]"),
        (True, "A.a_[1];[self or inlined];jbyte_arraycopy"),
        (False, "A.a:1_[j];[self or inlined];A.b:2_[j]"),
        (False, "A.a:1_[0];[self or inlined]"),
        (False, "A.a:1_[j];jbyte_arraycopy;[self or inlined]"),
        (False, "[self or inlined]"),
        (False, "start_thread;call_stub;nmethod;nmethod"),
        (False, "[incomplete: why];native nmethod;JVM_Sleep"),
        (False, "A.a:1_[j];Java_A_n"),
        (False, "A.a:1_[j];any stub;A.b:2_[0]"),
    ],
)
def test_gaps_in_any_program(legal, frames):
    stack = tuple(frames.split(";"))
    assert (Bytecode(default_jdk(), []).check(stack) is None) == legal


def test_unresolved_stacks_are_right_but_a_profile_of_them_fails():
    true = true_stacks(default_jdk())
    cut = Folded((*stack[:2], UNRESOLVED) for stack in true.elements())
    some = Tally(true + Folded(dict.fromkeys(cut, 20)), checker(default_jdk()).check)
    assert (some.right, some.unresolved_leaves) == (some.samples, 20 * len(cut)), some.report()
    all_ = Tally(Folded(dict.fromkeys(cut, 1000)), checker(default_jdk()).check)
    assert all_.right == all_.unresolved_leaves == all_.samples > 0
    assert not all_.meets()
    with pytest.raises(AssertionError, match="unresolved: leaf"):
        all_.require()


def test_a_stack_cut_and_marked_is_incomplete():
    cut = Folded(("[incomplete: why]", *stack[2:]) for stack in true_stacks(default_jdk()))
    tally = Tally(cut, checker(default_jdk()).check)
    assert tally.incomplete == tally.samples > 0, tally.report()
    assert list(tally.by_kind) == ["incomplete: why"]


def test_only_inlined_frames_of_exact_code_can_be_hoisted():
    name = next(iter(PROGRAM.depths))
    line = next(number for number, line in PROGRAM.methods[name].items() if name in line.calls)

    def verdict(last_tier, exact):
        frames = [f"{name}:{line}_[j]"] * PROGRAM.depths[name] + [f"{name}:{line}_[{last_tier}]"]
        stack = ("[incomplete: why]", *frames)
        return checker_for(PROGRAM, default_jdk(), Folded([stack]), exact).check(stack).hoisted

    assert verdict("i", exact=True)
    assert not verdict("j", exact=True)
    assert not verdict("i", exact=False)


def test_programs_depend_on_the_seed_alone():
    assert generate(1) == PROGRAM != generate(2)


@pytest.mark.parametrize("jdk", all_jdks(), ids=str)
def test_the_bytecode_check_knows_lines_and_holders(jdk, tmp_path):
    source = tmp_path / "Known.java"
    source.write_text("""class Known<T extends Comparable<T>> extends Thread {
        static { Math.abs(1); }
        Known() { Math.max(1, 2); }
        void f(Runnable r) {
            r.run();
            interrupted();
        } }""")
    cases = {
        ("Known.<clinit>:2", "java/lang/Math.abs"): True,
        ("Known.<init>:3", "java/lang/Thread.<init>"): True,
        ("Known.<init>:3", "java/lang/Object.<init>"): False,
        ("Known.<init>:3", "java/lang/StrictMath.max"): False,
        ("Known.<init>:3", "java/lang/Math.max"): True,
        ("Known.f:5", "Any.run"): True,
        ("Known.f:6", "Any.run"): False,
        ("Known.f", "Any.run"): False,
        ("Known.f:6", "java/lang/Thread.interrupted"): True,
        ("Known.g:5", "Any.run"): False,
    }
    stacks = {tuple(f"{frame}_[0]" for frame in case): legal for case, legal in cases.items()}
    bytecode = Bytecode(jdk, stacks, [compile_java(source)])
    assert {stack: bytecode.check(stack) is None for stack in stacks} == stacks
