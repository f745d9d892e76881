"""The GDB plug-in, in a real GDB."""

import re
import shutil
from typing import NamedTuple

from cli_support import run
from dump_support import DEBUGGED_FRAMES, crash_in_jni, debugged_library, start_stuck

from harness import BUILD, java_command, need_program
from harness.cpu import CPU
from harness.thread_dump import SMALL_JVM, jstack

PLUGIN = BUILD / "jprof-gdb.py"
TO_THE_BREAKPOINT = [
    "handle SIGSEGV nostop noprint pass",
    "set breakpoint pending on",
    "break stop_here",
    "run",
]
FRAME = re.compile(
    r"^(?:#(\d+))? +(?:(0x\w+)(?: \[PAC\])? in )?(.+?) \(.*\)(?: (?:at|from) (\S+?)(?::(\d+))?)?$",
    re.M,
)


class Frame(NamedTuple):
    level: str  # empty for a method that the one before is inlined into
    pc: str
    name: str
    file: str
    line: str


def gdb(commands, *target, plugin=PLUGIN):
    """What each command printed, on stdout or stderr."""
    words = [word for command in commands for word in ("-ex", r"echo @@@\n", "-ex", command)]
    # Debian's JDK has a script of its own, which fails without the JDK's debug symbols.
    start = [need_program("gdb"), "-nx", "-batch", "-iex", "set auto-load python-scripts off"]
    start += ["-x", plugin] if plugin else []
    done = run("sh", "-c", '"$@" 2>&1', "sh", *start, *words, *target)
    assert "Python Exception" not in done.stdout
    assert "Traceback" not in done.stdout
    return done.stdout.split("@@@\n")


def debug(jdk, program, commands, flags=(), **options):
    """What the commands printed after the program first stopped in C."""
    command = java_command(
        jdk, program, debugged_library(jdk), flags=[*SMALL_JVM, "-Xbatch", *flags]
    )
    return gdb([*TO_THE_BREAKPOINT, *commands], "--args", *command, **options)[-len(commands) :]


def frames(backtrace):
    return [Frame(*groups) for groups in FRAME.findall(backtrace)]


def own_frames(backtrace):
    own = (frame for frame in frames(backtrace) if "Debugged" in frame.name)
    return [(frame.name, int(frame.line) if frame.line else None) for frame in own]


def assert_whole(backtrace):
    assert own_frames(backtrace) == DEBUGGED_FRAMES, backtrace
    assert "JavaMain" in [frame.name for frame in frames(backtrace)]
    assert "[incomplete" not in backtrace


def test_breakpoint_in_jni_under_java_under_jni(jdk):
    commands = [
        "bt",
        "up 3",
        "down",
        "delete",
        "frame 2",
        "finish",
        "bt",
        "finish",
        "bt",
        "continue",
    ]
    trace, up, down, _, _, finish, in_java, _, in_stub, end = debug(jdk, "Debugged", commands)
    assert_whole(trace)
    assert "?? ()" not in trace.partition("JavaMain")[0]
    # One compiled frame holds all three, and the loop in it was entered on the stack.
    levels = {frame.name: frame.level for frame in frames(trace)}
    assert [levels[f"Debugged.{name}"] for name in ("inner", "outer", "up")] == ["3", "", ""]

    inlined = "".join(
        f"    in {name} at Debugged.java:{line}\n" for name, line in DEBUGGED_FRAMES[2:5]
    )
    assert up.endswith(inlined)
    assert down.endswith("    in Debugged.leaf at Debugged.java\n")
    assert "in Debugged.up at" in finish
    assert own_frames(in_java)[-3:] == DEBUGGED_FRAMES[-3:]
    assert frames(in_java)[0].pc == frames(trace)[3].pc
    assert frames(in_stub)[0].name == "call_stub"
    assert "finished" in end
    # GDB 13 sometimes loses a race with the last threads, and does not say how the JVM ended.
    assert "exited normally" in end or ": No such process" in end


def test_finish_through_interpreted_frames(any_jdk):
    commands = ["bt", "delete", "frame 2", *["finish"] * 3]
    trace, _, _, *stops = debug(any_jdk, "Debugged", commands, flags=["-Xint"])
    assert_whole(trace)
    for stop, (name, line) in zip(stops, DEBUGGED_FRAMES[2:5], strict=True):
        assert stop.endswith(f"    in {name} at Debugged.java:{line}\n")


def test_core_of_a_crash_in_native_code(jdk, scratch):
    _, trace, everything = gdb(["bt", "thread apply all bt"], jdk.java, crash_in_jni(jdk, scratch))
    assert_whole(trace)
    assert re.search(r"<signal handler called>.*\n.* crash_here ", trace)
    assert "java.lang.ref.Finalizer$FinalizerThread.run" in everything
    assert "[incomplete" not in everything


def test_attached_to_a_deadlock_equals_jstack(any_jdk):
    with start_stuck(any_jdk) as jvm:
        theirs = jstack(any_jdk, jvm.pid)
        _, everything = gdb(["thread apply all bt"], "-p", jvm.pid)
    parts = re.split(r"^Thread \d+ .*LWP (\d+).*", everything, flags=re.M)
    traces = dict(zip(map(int, parts[1::2]), parts[2::2], strict=True))
    blocked = [
        thread for thread in theirs.threads if thread.state.startswith(("BLOCKED", "WAITING"))
    ]
    assert len(blocked) >= 9
    for thread in blocked:
        java = [
            frame
            for frame in frames(traces[thread.tid])
            if "/" not in frame.file and "." in frame.name
        ]
        expected = [re.sub(r"\([^:]*:?(\d*)\)", r":\1", frame) for frame in thread.java_frames()]
        assert [f"{frame.name}:{frame.line}" for frame in java] == expected


def test_names_follow_code_that_is_unloaded_between_stops(jdk):
    flags = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:CompileCommand=quiet"]
    flags += ["-XX:CompileCommand=compileonly,Evicted$Guest*::accept"]
    flags += [
        "-XX:ReservedCodeCacheSize=4m",
        "-XX:+IgnoreUnrecognizedVMOptions",
        "-XX:SweeperThreshold=0.001",
        "-XX:StartAggressiveSweepingAt=100",
    ]
    traces = debug(jdk, "Evicted", ["bt 5", "continue"] * 8 + ["bt 5"], flags=flags)[::2]
    guests = [next(frame for frame in frames(trace) if "Guest" in frame.name) for trace in traces]
    assert [guest.name for guest in guests] == [f"Evicted$Guest{n}.accept" for n in range(1, 10)]
    assert len({guest.pc for guest in guests}) < len(guests), "no address was used twice"


def test_an_error_leaves_gdb_its_own_backtrace(any_jdk):
    sabotage = "python Jvm.walk_from = lambda *_: 1 / 0; gdb.invalidate_cached_frames()"
    off = [
        "disable unwinder .* jprof",
        "disable frame-filter all",
        "maintenance flush register-cache",
    ]
    *_, broken, _, _, _, plain = outputs = debug(any_jdk, "Debugged", [sabotage, "bt", *off, "bt"])
    assert "".join(outputs).count("jprof: no Java frames here: ZeroDivisionError") == 1
    assert [frame[:3] for frame in frames(broken)] == [frame[:3] for frame in frames(plain)]
    assert [frame.name for frame in frames(broken)][:3] == ["stop_here", "Java_Debugged_leaf", "??"]


def test_a_damaged_frame_ends_the_backtrace(any_jdk):
    # The slot that holds an interpreted frame's method.
    damage = ["frame 4", f"set *(long *) (${CPU.frame_pointer} - 24) = 8", "bt"]
    trace = debug(any_jdk, "Debugged", damage, flags=["-Xint"])[-1]
    assert own_frames(trace) == DEBUGGED_FRAMES[:3]
    assert frames(trace)[-1].name == "[incomplete: bad frame]"


def test_without_its_library_or_a_jvm(tmp_path):
    commands = ["starti", "bt"]
    alone = gdb(commands, "/bin/true", plugin=shutil.copy(PLUGIN, tmp_path))
    assert re.match(r"jprof: the plug-in is off: .*libjprof-gdb.so", alone[0])
    assert alone[2] == gdb(commands, "/bin/true")[2] == gdb(commands, "/bin/true", plugin=None)[2]
    assert alone[2].startswith("#0 ")
