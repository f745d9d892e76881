"""Java frames in GDB's backtraces: `gdb -x jprof-gdb.py`.

An unwinder and a frame filter over jprof's walker, which is the library beside this file.
"""

from __future__ import annotations

import contextlib
import ctypes
import os
import re
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from ctypes import POINTER, c_bool, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from functools import partial
from itertools import count, takewhile
from typing import Any, NamedTuple, TypeVar, cast

import gdb.unwinder
from gdb.FrameDecorator import FrameDecorator

import gdb

T = TypeVar("T")
INTERFACE_VERSION = 2
WORD_MASK = 2**64 - 1
# A frame's id must be the same wherever its PC is, and its caller's SP alone tells it apart.
ANY_FUNCTION = 1
# On a CPU that signs return addresses, GDB asks each frame for these, to strip its caller's.
SIGNATURE_MASKS = ("pauth_dmask", "pauth_cmask")

Read = ctypes.CFUNCTYPE(c_bool, c_uint64, c_void_p, c_size_t)
FindSymbol = ctypes.CFUNCTYPE(c_uint64, c_char_p)


class WalkedFrame(ctypes.Structure):
    _fields_ = (("caller", c_uint64 * 3), ("first", c_uint64), ("count", c_uint64))


class WalkedMethod(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("file", c_char_p), ("line", c_uint64))


class Method(NamedTuple):
    name: str
    file: str | None
    line: int | None


class FrameId(NamedTuple):
    sp: Any
    pc: Any


def load_library() -> ctypes.CDLL:
    path = os.path.join(os.path.dirname(os.path.realpath(__file__)), "libjprof-gdb.so")
    library = ctypes.CDLL(path)
    if library.jprof_gdb_version() != INTERFACE_VERSION:
        raise OSError(f"{path} is from another release than this script")
    for name, result, *arguments in (
        ("version", c_int),
        ("register", c_char_p, c_size_t),
        ("open", c_void_p, Read, FindSymbol),
        ("close", None, c_void_p),
        ("forget", None, c_void_p),
        ("is_generated", c_bool, c_void_p, c_uint64),
        ("problem", c_char_p, c_void_p),
        ("walk", None, c_void_p, POINTER(c_uint64), c_uint64, c_bool),
        ("frame", POINTER(WalkedFrame), c_void_p, c_uint64, c_uint64),
        ("method", POINTER(WalkedMethod), c_void_p, c_uint64),
    ):
        function = getattr(library, f"jprof_gdb_{name}")
        function.restype, function.argtypes = result, arguments
    return library


complaints: set[str] = set()


def complain(message: str) -> None:
    if message not in complaints:
        complaints.add(message)
        gdb.write(f"jprof: {message}\n", gdb.STDERR)


def guarded(action: Callable[[], T]) -> T | None:
    """After an error of ours, GDB must go on as it would without us."""
    try:
        return action()
    except Exception as error:
        complain(f"no Java frames here: {error!r}")
        return None


def read_memory(address: int, out: int, size: int) -> bool:
    try:
        ctypes.memmove(out, bytes(gdb.selected_inferior().read_memory(address, size)), size)
    except BaseException:
        # Nothing can be raised through C, not even Ctrl-C.
        return False
    return True


def find_symbol(name: bytes) -> int:
    try:
        # Unlike an expression, this works in every source language.
        answer = gdb.execute(f"info address {name.decode()}", to_string=True)
        return int(re.findall(r"0x[0-9a-f]+", answer)[0], 16)
    except BaseException:
        return 0


# C keeps these, so they must outlive every session.
CALLBACKS = Read(read_memory), FindSymbol(find_symbol)


def read_register(frame: Any, name: str) -> int | None:
    try:
        return int(frame.read_register(name)) & WORD_MASK
    except gdb.error:
        return None


def has_pc(frame: Any) -> bool:
    """GDB hands filters the frame after the last that it could unwind, then fails to print it."""
    try:
        frame.inferior_frame().pc()
    except gdb.error:
        return False
    return True


class NamedFrame(FrameDecorator):
    def __init__(self, base: Any, method: Method, callers: Sequence[Method] = ()) -> None:
        super().__init__(base)
        self.method = method
        self.callers = [NamedFrame(base, caller) for caller in callers]

    def elided(self) -> Any:
        """GDB has no frames for the methods that this one is inlined into, but can indent them."""
        return self.callers or None

    def function(self) -> str:
        return self.method.name

    def filename(self) -> str | None:
        return self.method.file

    def line(self) -> int | None:
        return self.method.line


class Jvm(gdb.unwinder.Unwinder):
    """The unwinder and frame filter of one libjvm.so, which GDB drops when that is unloaded."""

    priority = 100

    def __init__(self, library: ctypes.CDLL) -> None:
        super().__init__("jprof")
        self.library = library
        names = takewhile(bool, map(library.jprof_gdb_register, count()))
        self.registers = [name.decode() for name in names]
        self.caller_registers = self.registers[:3]
        self.session = library.jprof_gdb_open(*CALLBACKS)
        weakref.finalize(self, library.jprof_gdb_close, self.session)
        self.last_level = 0

    def forget(self) -> None:
        self.library.jprof_gdb_forget(self.session)

    def walk_from(self, frame: Any) -> None:
        values = [read_register(frame, name) for name in self.registers]
        known = sum(1 << index for index, value in enumerate(values) if value is not None)
        array = (c_uint64 * len(values))(*(value or 0 for value in values))
        self.library.jprof_gdb_walk(self.session, array, known, frame.level() == 0)

    def find(self, frame: Any) -> WalkedFrame | None:
        """What the walker makes of a gdb.Frame or a gdb.PendingFrame; None for native code."""
        pc, sp = (read_register(frame, name) for name in self.caller_registers[:2])
        if not pc or not sp or not self.library.jprof_gdb_is_generated(self.session, pc):
            problem = self.library.jprof_gdb_problem(self.session)
            if problem:
                complain(f"cannot read this JVM: {problem.decode(errors='replace')}")
            return None
        if not self.library.jprof_gdb_frame(self.session, pc, sp):
            self.walk_from(frame)
        return WalkedFrame.from_buffer_copy(self.library.jprof_gdb_frame(self.session, pc, sp)[0])

    def unwind(self, pending: Any) -> Any:
        # GDB starts from the top whenever the thread may have run, also where no event tells.
        if pending.level() <= self.last_level:
            self.forget()
        self.last_level = pending.level()
        walked = self.find(pending)
        if walked is None:
            return None
        sp = pending.read_register(self.caller_registers[1])
        base = gdb.Value(walked.caller[1] or int(sp) + 1).cast(sp.type)
        info = pending.create_unwind_info(FrameId(base, gdb.Value(ANY_FUNCTION).cast(sp.type)))
        # With no PC GDB ends the backtrace, which is better than its guesses.
        for index, name in enumerate(self.caller_registers):
            if walked.caller[index]:
                info.add_saved_register(name, gdb.Value(walked.caller[index]).cast(sp.type))
        for name in SIGNATURE_MASKS:
            with contextlib.suppress(ValueError, gdb.error):
                info.add_saved_register(name, pending.read_register(name))
        return info

    def __call__(self, pending_frame: Any) -> Any:
        return guarded(lambda: self.unwind(pending_frame))

    def method(self, index: int) -> Method:
        found = self.library.jprof_gdb_method(self.session, index)[0]
        # GDB refuses text that its host character set lacks.
        name, file = (
            text.decode().encode(gdb.host_charset(), "replace").decode(gdb.host_charset())
            if not text.isascii() and hasattr(gdb, "host_charset")
            else text.decode("ascii", "backslashreplace")
            for text in (found.name, found.file)
        )
        return Method(name, file or None, found.line or None)

    def methods(self, frame: Any) -> list[Method]:
        """Innermost first. Empty for native code."""
        walked = self.find(frame)
        if walked is None:
            return []
        found = [self.method(walked.first + index) for index in range(walked.count)]
        return found or [Method("[JVM code]", None, None)]

    def decorate(self, frame: Any) -> Any:
        methods = guarded(lambda: self.methods(frame.inferior_frame()))
        if methods:
            return NamedFrame(frame, methods[0], methods[1:])
        if not isinstance(frame.function(), int):
            return frame
        # Under any filter, GDB would look up the return address, which may be past the function.
        return NamedFrame(
            frame, Method(frame.inferior_frame().name() or "??", frame.filename(), frame.line())
        )

    def filter(self, frames: Iterable[Any]) -> Iterator[Any]:
        return (
            guarded(partial(self.decorate, frame)) or frame for frame in takewhile(has_pc, frames)
        )


def current_jvms() -> list[Jvm]:
    filters = (objfile.frame_filters.get("jprof") for objfile in gdb.objfiles())
    return [cast(Jvm, jvm) for jvm in filters if jvm]


def adopt(library: ctypes.CDLL, objfile: Any) -> None:
    if objfile.owner is None and os.path.basename(objfile.filename or "") == "libjvm.so":
        jvm = objfile.frame_filters["jprof"] = Jvm(library)
        gdb.unwinder.register_unwinder(objfile, jvm, replace=True)
        gdb.invalidate_cached_frames()


def forget_all(_event: Any) -> None:
    for jvm in current_jvms():
        jvm.forget()


def print_selected_frame() -> None:
    for jvm in current_jvms():
        for name, file, line in jvm.methods(gdb.selected_frame()):
            gdb.write(f"    in {name}{f' at {file}' if file else ''}{f':{line}' if line else ''}\n")


class JavaFrameCommand(gdb.Command):
    """Print the Java methods of the selected frame, innermost first."""

    def invoke(self, _arguments: str, _from_tty: bool) -> None:
        guarded(print_selected_frame)


def add_hook(command: str) -> None:
    """Only `backtrace` goes through frame filters. A hook of the user's own is left alone."""
    try:
        gdb.execute(f"show user hookpost-{command}", to_string=True)
    except gdb.error:
        gdb.execute(f"define hookpost-{command}\njava-frame\nend", to_string=True)


def install() -> None:
    if not hasattr(gdb.PendingFrame, "level"):
        raise OSError("it needs GDB 11 or later")
    library = load_library()
    JavaFrameCommand("java-frame", gdb.COMMAND_STACK)
    for command in ("up", "down", "frame"):
        add_hook(command)
    gdb.events.new_objfile.connect(lambda event: guarded(lambda: adopt(library, event.new_objfile)))
    gdb.events.stop.connect(lambda _event: guarded(print_selected_frame))
    gdb.events.cont.connect(forget_all)
    for objfile in gdb.objfiles():
        adopt(library, objfile)


try:
    install()
except Exception as error:
    complain(f"the plug-in is off: {error}")
