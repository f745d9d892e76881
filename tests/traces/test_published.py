"""The process context and the thread context that OpenTelemetry defines for any language."""

import gzip
import platform
from collections import Counter
from pathlib import Path

import pytest

from harness import JPROF, Profiler, compile_c, need_program, profile, start, wait_until
from harness.guest import RESULTS, debian_kernel, run_in_guest
from harness.traced import labelled_stacks

HERE = Path(__file__).parent
VARIABLE = HERE / "publishing.c"
DESCRIPTORS, CLASSIC = {"x86_64": ("gnu2", "gnu"), "aarch64": ("desc", "trad")}[platform.machine()]
DESCRIPTOR = f"-mtls-dialect={DESCRIPTORS}"
GLOBAL_DYNAMIC = f"-mtls-dialect={CLASSIC}"
# How the variable gets into the process, and the flags of its file.
MODELS = {
    "program": ("program", []),
    "fixed-program": ("program", ["-no-pie"]),
    "descriptor": ("linked", [DESCRIPTOR]),
    "late-descriptor": ("loaded", [DESCRIPTOR, "-DBALLAST"]),
    "own-descriptor": ("loaded", [DESCRIPTOR, "-Wl,-Bsymbolic", "-Wl,--hash-style=sysv"]),
    "shifted-by-lld": ("linked", [DESCRIPTOR, "-fuse-ld=lld"]),
    "global-dynamic": ("linked", [GLOBAL_DYNAMIC]),
    "late-global-dynamic": ("loaded", [GLOBAL_DYNAMIC, "-DBALLAST"]),
    "initial-exec": ("linked", ["-ftls-model=initial-exec"]),
}


def publisher(model, compiler="gcc", schema="tls_v1"):
    need_program(compiler)
    how, flags = MODELS[model]
    # The cache knows a program by its first source and its flags.
    known_by = f"-DSOURCE={VARIABLE.read_bytes().hex()}"
    if how == "program":
        flags = [VARIABLE, known_by, "-rdynamic", *flags]
        return [compile_c(HERE / "publisher.c", *flags, compiler=compiler), schema]
    library = compile_c(VARIABLE, "-shared", "-fPIC", *flags, name="libp.so", compiler=compiler)
    linked = ["-Wl,--no-as-needed", library] if how == "linked" else []
    program = compile_c(HERE / "publisher.c", *linked, compiler=compiler)
    return [program, schema, *([library] if how == "loaded" else [])]


def labels_by_function(file, event="wall"):
    found = Counter()
    for sample, value in labelled_stacks(file, event).items():
        for function in (frame for frame in sample.stack if frame.startswith("in_")):
            found[function, sample.trace_id[8:], sample.span_id, sample.endpoint] += value
    return found


def expected(digit):
    return f"in_{digit}", f"{digit:024x}", f"ab{digit:014x}", f"PUT /orders/{digit}"


NONE = {("in_invalid", "", "", ""), ("in_none", "", "", "")}
ALL = {expected(1), expected(2), expected(3), *NONE}


def seen_in_all_functions(pid, file, *options):
    def enough():
        profile("-p", pid, "-e", "wall", "-F", 4999, "-d", 0.25, "-o", file, *options)
        found = labels_by_function(file)
        return found if len({key[0] for key in found}) == len(ALL) else None

    return set(wait_until(enough, "samples of every function"))


@pytest.mark.parametrize(
    ("model", "compiler"),
    [(model, "gcc") for model in MODELS]
    + [(model, "musl-gcc") for model in ("program", "late-descriptor", "late-global-dynamic")],
)
def test_each_model_of_thread_local_storage(model, compiler, tmp_path):
    file = tmp_path / "out.pb.gz"
    with start(publisher(model, compiler)) as process:
        assert seen_in_all_functions(process.pid, file) == ALL
    assert b"hunter2" not in gzip.decompress(file.read_bytes())


def test_an_unknown_schema_is_not_read(tmp_path):
    with start(publisher("descriptor", schema="go_pprof_labels_v1")) as process:
        seen = seen_in_all_functions(process.pid, tmp_path / "out.pb.gz")
    assert {labels[1:] for labels in seen} == {("", "", "")}


def test_no_traces(tmp_path):
    with start(publisher("descriptor")) as process:
        seen = seen_in_all_functions(process.pid, tmp_path / "out.pb.gz", "--no-traces")
    assert {labels[1:] for labels in seen} == {("", "", "")}


def test_a_context_that_is_published_after_the_start(tmp_path):
    file = tmp_path / "out.pb.gz"
    with Profiler("-F", 999, "-d", 1.5, "-o", file, "--", *publisher("late-descriptor")) as run:
        run.expect("^ready")
        wait_until(file.exists, "the profile")
        run.popen.stdin.close()
        run.wait()
    assert {expected(1), expected(2)} <= set(labels_by_function(file, "cpu"))


ON_AN_OLD_KERNEL = """
set -e
jprof=$0 out=$1
shift
$jprof -e wall,lock,alloc,page-faults,syscalls:sys_enter_pause,libc:pause -o /tmp/all.pb.gz -- true
mkfifo /tmp/input /tmp/output
"$@" <>/tmp/input >/tmp/output &
read ready </tmp/output
$jprof -p $! -e wall -F 199 -d 5 -o $out
kill $!
"""


@pytest.mark.guest
def test_an_old_verifier_takes_every_program(tmp_path):
    """It allows fewer calls and less stack than a new one."""
    command = ["sh", "-c", ON_AN_OLD_KERNEL, JPROF, RESULTS / "out.pb.gz"]
    command += publisher("late-descriptor")
    run = run_in_guest(debian_kernel("6.1-rt"), command, tmp_path, own_clock=False)
    run.check_kernel()
    assert run.status == 0, run.read("output")
    assert set(labels_by_function(tmp_path / "out.pb.gz")) == ALL
