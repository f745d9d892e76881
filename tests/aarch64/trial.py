"""The oracle's trials, for which an arm64 guest takes the samples and this machine judges them."""

import re
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import Folded, compile_c, compile_java, find_jdk, parse_folded
from harness.compile import cached
from harness.guest import GuestRun
from harness.workloads import SOURCES
from oracle.bytecode import Bytecode
from oracle.checker import Checker
from oracle.frames import FLAGS
from oracle.generator import generate
from oracle.sampling import RATE, of_threads
from oracle.tally import Tally
from oracle.trial import EXACT_FLAGS, WORKERS, judge_generated, write_sources

from . import guest

SIGNING = "-XX:UseBranchProtection=pac-ret"
# Calls then need trampolines, and jumps a register.
FAR_CODE = "-XX:ReservedCodeCacheSize=1g"
# Those that the programs run. javap heeds another JDK only for a module that it is told.
MODULES = ("java.base", "java.compiler", "jdk.compiler", "jdk.zipfs")


def java(major: int, program: str | Path, *args: object, flags: Sequence[str] = ()) -> str:
    """The command that runs tests/java/PROGRAM.java, or a source file, in the guest."""
    words = [guest.jdk_home(major) / "bin/java", *flags, "-cp", compile_java(program)]
    return shlex.join(map(str, [*words, Path(program).stem, *args]))


def jni_library(source: Path) -> Path:
    include = find_jdk(17).home / "include"
    flags = ["-shared", "-fPIC", "-mbranch-protection=standard", f"-I{include}"]
    flags.append(f"-I{include / 'linux'}")
    return compile_c(source, *flags, name=f"lib{source.stem}.so", compiler=guest.COMPILER)


def bytecode(major: int, stacks: Folded, classpath: Sequence[Path] = ()) -> Bytecode:
    """The guest's JDK is of another update than this machine's, and so has other lines."""
    home = guest.jdk_files(major)
    places = [["--system", str(home), "--module", module] for module in MODULES]
    if major == 8:
        places = [["-bootclasspath", f"{home}/jre/lib/rt.jar:{home}/lib/tools.jar"]]
    return Bytecode(find_jdk(major), stacks, classpath, [*places, []])


@dataclass
class Trial:
    """One JVM under jprof, for so many seconds of the guest's clock."""

    major: int
    seconds: float
    jvm_flags: Sequence[str] = ()
    jprof_flags: Sequence[str] = ()
    kernel: str = "4k"
    cpu: str = guest.CPU
    seed: int = 1
    warmup: float = 0
    name: str = ""

    def sample(self, command: str, *options: object, before: str = "") -> GuestRun:
        words = ["-d", self.seconds, *FLAGS, *options, *self.jprof_flags]
        script = f"""
            {before}
            start jvm {command}
            sleep {self.warmup}
            jprof -p $pid -o stacks.folded --stats stats.json {shlex.join(map(str, words))}
            stop
        """
        name = self.name or f"jdk{self.major}"
        return guest.run_script(script, name, [self.major], kernel=self.kernel, cpu=self.cpu)

    def generated(self) -> Tally:
        program = generate(self.seed)
        source = write_sources(program) / "Oracle.java"
        library = jni_library(source.with_name("oracle.c"))
        command = java(self.major, source, library, WORKERS, flags=["-Xmx256m", *self.jvm_flags])
        done = self.sample(command, "-F", RATE, "--threads")
        tids = re.findall(r"^tid=(\d+)", done.read("jvm.log"), re.M)
        everything = parse_folded(done.read("stacks.folded"))
        stacks = of_threads(everything, rf"\[.* tid=({'|'.join(tids)})\]")
        exact = any(re.search(EXACT_FLAGS, flag) for flag in [*self.jvm_flags, *self.jprof_flags])
        classes = bytecode(self.major, stacks, [compile_java(source)])
        return judge_generated(Checker(program, classes, exact), stacks)

    def javac(self) -> Tally:
        """Judges the samples of all its threads, by the bytecode alone."""
        command = java(self.major, SOURCES / "JavacLoop.java", 9999, 0, flags=self.jvm_flags)
        archive = guest.jdk_home(self.major) / ("src.zip" if self.major == 8 else "lib/src.zip")
        done = self.sample(
            command, "-F", 1999, before=f"ln -sf {sources_of(self.major)} {archive}"
        )
        stacks = parse_folded(done.read("stacks.folded"))
        return Tally(stacks, bytecode(self.major, stacks).check)


def sources_of(major: int) -> Path:
    """This machine's src.zip, where the guest can see it."""
    home = find_jdk(major).home
    source = next(path for path in (home / "src.zip", home / "lib/src.zip") if path.exists())
    return cached("jdk-sources", [source], lambda out: shutil.copy(source, out)) / "src.zip"
