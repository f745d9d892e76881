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


def java(
    major: int,
    program: str | Path,
    *args: object,
    flags: Sequence[str] = (),
    classpath: Sequence[Path] = (),
) -> str:
    """The command that runs tests/java/PROGRAM.java, or a source file, in the guest."""
    path = ":".join(map(str, [compile_java(program, classpath=classpath), *classpath]))
    words = [guest.jdk_home(major) / "bin/java", *flags, "-cp", path]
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


def generated_command(major: int, seed: int, flags: Sequence[str]) -> str:
    source = write_sources(generate(seed)) / "Oracle.java"
    library = jni_library(source.with_name("oracle.c"))
    return java(major, source, library, WORKERS, flags=["-Xmx256m", *flags])


def checker_for(major: int, seed: int, stacks: Folded, exact: bool) -> Checker:
    program = generate(seed)
    classes = compile_java(write_sources(program) / "Oracle.java")
    return Checker(program, bytecode(major, stacks, [classes]), exact)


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
    warmup: float = 1

    def sample(self, start: str, *options: object) -> GuestRun:
        """`start` is a line of the script that sets $pid."""
        words = ["-d", self.seconds, *FLAGS, *options, *self.jprof_flags]
        script = f"""
            {start}
            sleep {self.warmup}
            jprof -p $pid -o stacks.folded --stats stats.json {shlex.join(map(str, words))}
            stop
        """
        return guest.run_script(
            script, f"jdk{self.major}", [self.major], kernel=self.kernel, cpu=self.cpu
        )

    def generated(self) -> Tally:
        done = self.sample(
            f"start jvm {generated_command(self.major, self.seed, self.jvm_flags)}",
            "-F",
            RATE,
            "--threads",
        )
        tids = re.findall(r"^tid=(\d+)", done.read("jvm.log"), re.M)
        everything = parse_folded(done.read("stacks.folded"))
        stacks = of_threads(everything, rf"\[.* tid=({'|'.join(tids)})\]")
        exact = any(re.search(EXACT_FLAGS, flag) for flag in [*self.jvm_flags, *self.jprof_flags])
        return judge_generated(checker_for(self.major, self.seed, stacks, exact), stacks)

    def javac(self) -> Tally:
        """Judges the samples of all its threads, by the bytecode alone."""
        command = java(self.major, SOURCES / "JavacLoop.java", 9999, 0, flags=self.jvm_flags)
        # One compilation takes minutes, so it is sampled from its start.
        done = self.sample(
            f"{provide_sources(self.major)}; {command} >jvm.log 2>&1 & pid=$!", "-F", 999
        )
        stacks = parse_folded(done.read("stacks.folded"))
        return Tally(stacks, bytecode(self.major, stacks).check)


def provide_sources(major: int) -> str:
    """The command that gives the guest's JDK the src.zip of this machine's."""
    name = "src.zip" if major == 8 else "lib/src.zip"
    source = find_jdk(major).home / name
    folder = cached("jdk-sources", [source], lambda out: shutil.copy(source, out))
    return f"ln -sf {folder}/src.zip {guest.jdk_home(major) / name}"
