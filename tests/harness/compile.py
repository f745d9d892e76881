"""Compiles target programs, once for each content."""

import fcntl
import hashlib
import platform
import re
import shutil
import subprocess
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from .jdks import Jdk, oldest_jdk_from
from .paths import CACHE, ROOT

JAVA_SOURCES = ROOT / "tests/java"


def cached(
    name: str, inputs: Iterable[object], build: Callable[[Path], object], under: Path = CACHE
) -> Path:
    """A folder that `build` has filled, once for these inputs. Safe between processes."""
    digest = hashlib.sha256(repr(list(inputs)).encode()).hexdigest()[:16]
    folder = under / f"{name}-{digest}"
    under.mkdir(parents=True, exist_ok=True)
    with Path(f"{folder}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            partial = Path(f"{folder}.partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            build(partial)
            partial.rename(folder)
    return folder


def run_tool(*command: object) -> str:
    """Runs a command to its end and returns its stdout; a failure shows all that it printed."""
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(words)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def _with_siblings(source: Path) -> list[Path]:
    """The source, and the files beside it whose classes it names, directly or not."""
    files = [source]
    for file in files:
        words = set(re.findall(r"\w+", file.read_text(encoding="utf-8")))
        siblings = sorted(source.parent.glob("*.java"))
        files.extend(path for path in siblings if path.stem in words and path not in files)
    return files


def compile_java(
    program: str | Path,
    *,
    classpath: Sequence[Path] = (),
    options: Sequence[str] = (),
    jdk: Jdk | None = None,
) -> Path:
    """The folder of classes for tests/java/PROGRAM.java, or for a path.

    The oldest JDK compiles it, so that it runs on all. A source that needs more says so in a
    line such as `// requires JDK 21`.
    """
    source = program if isinstance(program, Path) else JAVA_SOURCES / f"{program}.java"
    required = re.search(r"^// requires JDK (\d+)", source.read_text(encoding="utf-8"), re.M)
    compiler = jdk or oldest_jdk_from(int(required[1]) if required else 8)
    flags = ["-g", "-encoding", "UTF-8", "-sourcepath", source.parent, *options]
    flags += ["-cp", ":".join(map(str, classpath))] if classpath else []
    quick = ["-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC"]
    return cached(
        source.stem,
        [compiler.major, flags, [path.read_bytes() for path in _with_siblings(source)]],
        lambda out: run_tool(compiler.tool("javac"), *quick, *flags, "-d", out, source),
    )


def compile_c(source: Path, *flags: object, name: str = "", compiler: str = "gcc") -> Path:
    """The program, or with -shared the library, built from one file with -O2 and `flags`."""
    name = name or source.stem
    folder = cached(
        source.stem,
        [platform.machine(), compiler, name, flags, source.read_bytes()],
        lambda out: run_tool(compiler, "-O2", source, *flags, "-o", out / name),
    )
    return folder / name


def compile_jni(source: Path, jdk: Jdk) -> Path:
    """A JNI library, for System.load."""
    include = jdk.home / "include"
    flags = ["-shared", "-fPIC", f"-I{include}", f"-I{include / 'linux'}"]
    return compile_c(source, *flags, name=f"lib{source.stem}.so")
