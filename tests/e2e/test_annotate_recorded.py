"""`--asm` on running programs, and `jprof annotate` once they have gone."""

import platform
import re

import pytest
from cli_support import let_burn

from harness import ROOT, Profiler, compile_c, find_jdk, need, run_jprof, start, start_java
from harness.compile import JAVA_SOURCES, run_tool
from report.annotated import instructions_of, lines_of

FLAGS = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints", "-XX:-TieredCompilation"]
FLAGS += ["-Xbatch", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Checkout::audit"]
FLAGS += ["-XX:CompileCommand=dontinline,Checkout::total"]
# Where objdump has another name for the same instruction.
SYNONYMS = {"je": "jz", "jne": "jnz", "movabs": "mov", "xchg": "nop", "cs": "nop", "data16": "nop"}
IS_INTEL = platform.machine() == "x86_64"
# Capstone prints the instructions that this alias stands for.
MOVES = {} if IS_INTEL else {"movz": "mov", "movn": "mov"}


def record(process, path, *args):
    with Profiler("-p", process.pid, "-F", 999, "-o", path, *args) as profiler:
        profiler.expect("profiling")
        for _ in range(5):
            let_burn(process.pid)
        profiler.stop()
    return path


def annotate(*args):
    done = run_jprof("annotate", *args)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("major", [8, 21])
def test_a_compiled_method_has_its_lines_loop_calls_and_inlined_scopes(major, tmp_path):
    with start_java(find_jdk(major), "Checkout", flags=FLAGS) as jvm:
        path = record(jvm, tmp_path / "run.pb.gz", "--asm")
    source = (JAVA_SOURCES / "Checkout.java").read_text().splitlines()
    lines = lines_of(annotate(path, "Checkout.total", "--source", JAVA_SOURCES))
    assert [text for number, _, _, text in lines if number != "?"] == source[14:24]
    assert next(total for number, _, total, _ in lines if number == "18") > 0

    rows = instructions_of(annotate(path, "Checkout.total", "--asm", "--all"))
    assert not [text for _, share, _, text, _ in rows if share and text.startswith(".byte")]
    in_loops = [(text.split()[0], remarks) for _, _, loops, text, remarks in rows if loops]
    assert any(op in ("call", "bl") and "-> Checkout.audit" in remarks for op, remarks in in_loops)
    scope = r"Checkout.mix:2[789] < Checkout.total:18$"
    assert any(
        op in ("imul", "mul", "madd") and re.search(scope, remarks) for op, remarks in in_loops
    )
    assert "in Checkout.total(int), compiled by C2" in annotate(path, "mix", "--asm")


def test_a_native_function_is_as_objdump_has_it_and_is_kept_only_on_request(tmp_path):
    source = ROOT / "tests/native/hot_loop.c"
    program = compile_c(source, "-g")
    with start([program]) as process:
        path = record(process, tmp_path / "run.pb.gz", "--asm", "--lines")
        plain = record(process, tmp_path / "plain.pb.gz")
    assert "holds no machine code" in run_jprof("annotate", plain, "--asm").stderr

    output = annotate(path, "grind", "--asm", "--all", "--source", source.parent)
    rows = instructions_of(output)
    syntax = ["-Mintel"] * IS_INTEL
    listing = run_tool("objdump", *syntax, "--no-show-raw-insn", "--disassemble=grind", program)
    expected = re.findall(r"^ +([0-9a-f]+):\t([\w.]+)[ \t]*([^/\n]*)", listing, re.M)
    assert [(row[0], MOVES.get(op := row[3].split()[0], op)) for row in rows] == [
        (int(address, 16), SYNONYMS.get(name, name)) for address, name, _ in expected
    ]
    for row, (_, name, operands) in zip(rows, expected, strict=True):
        if SYNONYMS.get(name, name) != "nop":
            registers = r"\b(?:[re][a-d]x|[re][sd]i|[rxw]\d+[bwd]?)\b"
            assert re.findall(registers, row[3]) == re.findall(registers, operands)
    assert any(loops and "-> helper" in remarks for _, _, loops, _, remarks in rows)
    own = float(re.search(r"([\d.]+)% self", output)[1])
    assert sum(row[1] for row in rows) == pytest.approx(own, abs=2)
    assert any("6364136223846793005UL" in text for *_, text in lines_of(output))


def test_the_jdks_own_source_is_found_and_another_jdks_is_refused(tmp_path):
    jdk, other = find_jdk(21), find_jdk(17)
    need(all((each.home / "lib/src.zip").exists() for each in (jdk, other)), "src.zip")
    with start_java(jdk, "Stirs", flags=["-Xint"]) as jvm:
        path = record(jvm, tmp_path / "run.pb.gz")
    output = annotate(path, "java.util.Arrays.fill")
    assert f"{jdk.home}/lib/src.zip!/java.base/java/util/Arrays.java" in output
    assert any(total and "a[i] = val;" in text for _, _, total, text in lines_of(output))
    output = annotate(path, "Arrays.fill", "--source", other.home / "lib/src.zip")
    assert f"Source: {jdk.home}/" in output
