"""Makes recordings with the JDK and with async-profiler, and reads them with their own tools."""

import json
import re
import zipfile
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from harness import ROOT, Folded, Jdk, default_jdk, find_jdk, java_command, need, parse_folded
from harness.compile import cached, run_tool
from harness.cpu import CPU

HERE = Path(__file__).parent
JARS = ROOT / "build/cache/jfr"
LIBRARY = f"{CPU.async_profiler}/libasyncProfiler.so"


def jar(name: str) -> Path:
    found = list(JARS.glob(f"{name}-*.jar"))
    need(bool(found), f"{name} is not in {JARS}: run make test-programs")
    return found[0]


def async_profiler_library() -> Path:
    def unpack(folder: Path) -> None:
        with zipfile.ZipFile(jar("async-profiler")) as archive:
            archive.extract(LIBRARY, folder)

    return cached("async-profiler", [jar("async-profiler").name, LIBRARY], unpack) / LIBRARY


def record(
    jdk: Jdk,
    path: Path,
    events: dict[str, dict[str, str]],
    program: str = "Recorded",
    args: Sequence[object] = (6,),
) -> Path:
    """`events` gives each event's settings, besides that it is enabled and has a stack."""
    rows = [
        f'<event name="{event}">'
        + "".join(
            f'<setting name="{name}">{value}</setting>'
            for name, value in ({"enabled": "true", "stackTrace": "true"} | settings).items()
        )
        + "</event>"
        for event, settings in events.items()
    ]
    configuration = path.with_suffix(".jfc")
    configuration.write_text(f'<configuration version="2.0">{"".join(rows)}</configuration>')
    flag = f"-XX:StartFlightRecording=settings={configuration},filename={path}"
    run_tool(*java_command(jdk, HERE / f"{program}.java", *args, flags=[flag, "-Xmx64m"]))
    return path


def record_with_async_profiler(
    path: Path, options: str, program: str = "Recorded", args: Sequence[object] = (6,)
) -> Path:
    flag = f"-agentpath:{async_profiler_library()}=start,{options},file={path}"
    run_tool(*java_command(default_jdk(), HERE / f"{program}.java", *args, flags=[flag, "-Xmx64m"]))
    return path


def converter_command(path: Path, output: Path, *options: str) -> list[object]:
    return [default_jdk().java, "-jar", jar("jfr-converter"), *options, path, output]


def converted(path: Path, *options: str) -> Folded:
    output = path.with_suffix(".collapsed")
    run_tool(*converter_command(path, output, *options))
    return parse_folded(output.read_text(encoding="utf-8"))


def printed_events(path: Path, *kinds: str) -> list[tuple[str, dict[str, Any]]]:
    """The type and the fields of each event of these types, as the JDK's jfr prints them."""
    options = ["-J-Dstdout.encoding=UTF-8", "--json", "--stack-depth", 9999]
    text = run_tool(find_jdk(25).tool("jfr"), "print", *options, "--events", ",".join(kinds), path)
    return [(event["type"], event["values"]) for event in json.loads(text)["recording"]["events"]]


def nanoseconds(printed: str | None) -> int:
    """Of a time or a duration of under a minute, as jfr prints them; 0 for none."""
    fraction = re.search(r"\.(\d+)", printed or "")
    whole = re.sub(r"\.\d+", "", printed or "PT0S")
    seconds = whole[2:-1] if whole[0] == "P" else datetime.fromisoformat(whole).timestamp()
    return int(seconds) * 10**9 + int(fraction[1].ljust(9, "0") if fraction else 0)
