"""A generated program, and what each of its lines can do."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Line:
    """One statement. With no callee of any kind, it can only be a leaf."""

    code: str
    # Generated methods that it calls directly.
    calls: frozenset[str] = frozenset()
    # A pattern for the other methods that it calls directly: the JDK's, and lambda classes.
    library: str = ""
    # Generated methods that it reaches through those.
    through: frozenset[str] = frozenset()
    # Whether it calls through a vtable or an itable.
    dispatches: bool = False


@dataclass
class Program:
    java: str = ""
    c: str = ""
    # By frame name, then by line number.
    methods: dict[str, dict[int, Line]] = field(default_factory=dict)
    # For a recursive method: its frames in a row when it calls anything else.
    depths: dict[str, int] = field(default_factory=dict)
    # For a native method: its C function, and the C function that this calls.
    functions: dict[str, tuple[str, str]] = field(default_factory=dict)
    # For a native method: the Java method that it calls back.
    upcalls: dict[str, str] = field(default_factory=dict)
