"""Checks that data flows one way, and that only a CPU's own folders name that CPU.

Usage: layers.py USER [FOLDER...]. A folder of USER includes only the folders before it in LAYERS.
The other folders have no layers.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

LAYERS = [
    "base",
    "arch",
    "profile",
    "annotate",
    "findings",
    "format",
    "target",
    "sample",
    "capture",
    "native",
    "hotspot",
    "codemap",
    "infer",
    "unwind",
    "image",
    "replay",
    "dump",
    "record",
    "store",
    "upload",
    "http",
    "daemon",
    "web",
    "cli",
]
# A CPU's own code implements arch/arch.h for the steppers, and may use what they use.
LAYER_OF_CPU_CODE = "codemap"
# These serve cores and replay cases too, so they take the CPU from what they read.
LAYERS_OF_ANY_CPU = {"native", "hotspot", "codemap", "infer", "unwind", "replay"}
# By the name of the CPU's folders.
CPU_WORDS = {
    "x86_64": r"x86|amd64|i386|cpuid|endbr|fs_?base|(\b|_)r([abcd]x|[sd]i|[bsi]p)\b",
    "aarch64": r"aarch_?64|arm64|\ba64_|tpidr|(?<!\\)\bx(29|30)\b",
}
REGISTRY = Path("arch/registry.c")
INCLUDE = re.compile(r'\s*#\s*include\s*["<](?:\.\./)*(\w+/[^">]*)')


def layer_problem(file: Path, header: str) -> str | None:
    layer, included = file.parts[0], header.split("/")[0]
    place = LAYER_OF_CPU_CODE if layer == "arch" and len(file.parts) > 2 else layer
    if included in LAYERS[LAYERS.index(place) + 1 :]:
        return f"{layer}/ must not include {included}/"
    if header == "arch/host.h" and layer in LAYERS_OF_ANY_CPU:
        return f"{layer}/ must not include {header}"
    return None


def cpu_problem(file: Path, line: str, header: str) -> str | None:
    if file == REGISTRY:
        return None
    if (cpu := re.match(r"arch/(\w+)/", header)) and cpu[1] not in file.parts:
        return f"only {REGISTRY} may include {cpu[0]}"
    for name, words in CPU_WORDS.items():
        if name not in file.parts and (word := re.search(words, line, re.IGNORECASE)):
            return f"'{word[0]}' belongs in a folder called {name}; see arch/arch.h"
    return None


def violations(root: Path, has_layers: bool) -> Iterator[str]:
    for path in sorted([*root.rglob("*.[ch]"), *root.rglob("*.py")]):
        file = path.relative_to(root)
        if has_layers and file.parts[0] not in LAYERS:
            yield f"{path}: {file.parts[0]}/ has no place in {Path(__file__).name}"
            continue
        for number, line in enumerate(path.read_text().splitlines(), 1):
            header = include[1] if (include := INCLUDE.match(line)) else ""
            problem = layer_problem(file, header) if has_layers else None
            if problem := problem or cpu_problem(file, line, header):
                yield f"{path}:{number}: {problem}"


def main(user: str, *others: str) -> str | None:
    found = list(violations(Path(user), has_layers=True))
    for folder in others:
        found += violations(Path(folder), has_layers=False)
    return "\n".join(found) or None


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
