"""Writes small recordings, for what no real one holds, and as seeds for the fuzzer."""

import struct
from collections.abc import Sequence

# A field is NAME:TYPE, with * if it is pooled and [] if it is an array.
TYPES = {
    "long": "",
    "boolean": "",
    "java.lang.String": "",
    "Symbol": "string:java.lang.String",
    "jdk.types.ThreadState": "name:java.lang.String",
    "Thread": "osName:java.lang.String osThreadId:long javaName:java.lang.String",
    "Class": "name:*Symbol",
    "Method": "type:*Class name:*Symbol descriptor:*Symbol",
    "Frame": "method:*Method lineNumber:long type:*Symbol",
    "Trace": "truncated:boolean frames:[]Frame",
    "jdk.ExecutionSample": "startTime:long sampledThread:*Thread stackTrace:*Trace "
    "state:*jdk.types.ThreadState",
    "jdk.JavaMonitorEnter": "startTime:long duration:long eventThread:*Thread stackTrace:*Trace "
    "monitorClass:*Class",
    "jdk.ActiveSetting": "startTime:long name:java.lang.String value:java.lang.String",
    "jdk.ThreadStart": "startTime:long eventThread:*Thread parentThread:*Thread",
    "jdk.ObjectAllocationSample": "startTime:long eventThread:*Thread stackTrace:*Trace "
    "objectClass:*Class weight:long",
    "Space": "committedSize:long",
    "jdk.GCHeapSummary": "startTime:long heapSpace:Space heapUsed:long",
    "jdk.GCPhasePause": "startTime:long duration:long name:java.lang.String",
    "jprof.Sample": "startTime:long eventThread:*Thread stackTrace:*Trace name:*Symbol "
    "unit:*Symbol weight:long samples:long",
}
START_NS = 1_800_000_000 * 10**9
TICKS_PER_SECOND = 1000

Element = tuple[str, dict[str, str], Sequence["Element"]]


def numbers(*values: int) -> bytes:
    def varint(number: int, left: int = 8) -> bytes:
        if number < 128 or not left:
            return bytes([number])
        return bytes([number & 127 | 128]) + varint(number >> 7, left - 1)

    return b"".join(varint(value % 2**64) for value in values)


def text(value: str) -> bytes:
    return numbers(3, len(value.encode())) + value.encode()


def type_id(name: str) -> int:
    return 10 + list(TYPES).index(name)


def event(kind: int | str, body: bytes) -> bytes:
    body = numbers(kind if isinstance(kind, int) else type_id(kind)) + body
    size = len(body) + 4
    return (
        bytes([size & 127 | 128, size >> 7 & 127 | 128, size >> 14 & 127 | 128, size >> 21]) + body
    )


def field_element(field: str) -> Element:
    name, kind = field.split(":")
    attributes = {"name": name, "class": str(type_id(kind.lstrip("*[]")))}
    attributes |= {"constantPool": "true"} if "*" in kind else {}
    return ("field", attributes | ({"dimension": "1"} if "[" in kind else {}), [])


def metadata(types: dict[str, str]) -> bytes:
    strings: dict[str, int] = {}

    def encode(element: Element) -> bytes:
        tag, attributes, children = element
        words = [tag, *(word for pair in attributes.items() for word in pair)]
        first, *rest = (strings.setdefault(word, len(strings)) for word in words)
        head = numbers(first, len(attributes), *rest, len(children))
        return head + b"".join(map(encode, children))

    classes: list[Element] = [
        (
            "class",
            {"name": name, "id": str(type_id(name))},
            list(map(field_element, fields.split())),
        )
        for name, fields in types.items()
    ]
    tree = encode(("root", {}, [("metadata", {}, classes)]))
    return event(0, numbers(0, 0, 0, len(strings)) + b"".join(map(text, strings)) + tree)


def pools(values: dict[str, list[bytes]]) -> bytes:
    """Keys count from 1."""
    body = numbers(0, 0, 0, 0, len(values))
    for name, items in values.items():
        body += numbers(type_id(name), len(items))
        body += b"".join(numbers(key) + item for key, item in enumerate(items, 1))
    return event(1, body)


def usual_pools(method: bytes = text("run"), state: str = "STATE_RUNNABLE") -> bytes:
    """Thread 1 is main, and stack 1 is line 7 of a method of shop/App."""
    return pools(
        {
            "java.lang.String": [text("pooled")],
            "Symbol": [text("shop/App"), method, text("()V"), text("Interpreted")],
            "jdk.types.ThreadState": [text(state)],
            "Thread": [text("java") + numbers(42) + text("main")],
            "Class": [numbers(1)],
            "Method": [numbers(1, 2, 3)],
            "Trace": [numbers(0, 1, 1, 7, 4)],
        }
    )


def sample(ticks: int = 0, stack: int = 1) -> bytes:
    return event("jdk.ExecutionSample", numbers(ticks, 1, stack, 1))


def wait(ticks: int) -> bytes:
    return event("jdk.JavaMonitorEnter", numbers(0, ticks, 1, 1, 1))


def allocation(ticks: int, weight: int) -> bytes:
    return event("jdk.ObjectAllocationSample", numbers(ticks, 1, 1, 1, weight))


def chunk(*events: bytes, second: int = 0, state: int = 0, types: dict[str, str] = TYPES) -> bytes:
    """It lasts 10 s, from `second` on."""
    declared = metadata(types)
    body = declared + b"".join(events)
    offsets = (68 + len(body), 68 + len(declared), 68)
    times = (START_NS + second * 10**9, 10**10, 0, TICKS_PER_SECOND)
    return struct.pack(">4sHH7qB2xB", b"FLR\0", 2, 1, *offsets, *times, state, 1) + body


def seeds() -> list[bytes]:
    setting = event("jdk.ActiveSetting", numbers(0) + text("event") + numbers(2, 1))
    return [
        chunk(usual_pools(), sample(), wait(5)) + chunk(usual_pools(), sample(), second=-10),
        chunk(usual_pools(numbers(4, 2, 0xD83D, 0xDE00), "STATE_DEFAULT"), setting, sample(3000)),
        chunk(usual_pools(numbers(2, 1), "STATE_SLEEPING"), sample(), sample(stack=9), state=1),
        chunk(usual_pools(), allocation(2, 8), allocation(1, 9)),
        chunk(
            usual_pools(),
            sample(),
            event("jdk.GCPhasePause", numbers(5, 2) + text("GC Pause")),
            event("jdk.GCHeapSummary", numbers(7, 100, 50)),
        ),
        chunk(usual_pools(), event("jprof.Sample", numbers(3, 1, 1, 2, 4, 9, 2))),
    ]
