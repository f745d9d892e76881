"""Debian's kernels in QEMU, where a test may have a whole machine: its CPUs and its clock too."""

import re
import shutil
import subprocess
import tarfile

import pytest
from programs import HERE, burner, limited_to_least_capabilities
from wire import read_pprof, stored

from harness import (
    ROOT,
    compile_c,
    need,
    need_program,
    parse_folded,
    report_stacks,
    user_mode,
)
from harness.daemon import windows
from harness.findings import report_findings
from harness.guest import KERNEL_PARAMETERS, MACHINE, debian_kernel, kernel_faults

pytestmark = pytest.mark.guest

PROGRAMS = ("on_cpu0", "on_new_cpu", "on_returned_cpu", "after_steps")
CAP_SYS_ADMIN, CAP_BPF = 21, 39
DAY_NS = 86400 * 10**9


def make_initramfs(job, folder):
    """It has no C library, so the static jprof is all that it can run."""
    root = folder / "root"
    for name in ("bin", "dev", "proc", "sys", "tmp", "results"):
        (root / name).mkdir(parents=True)
    static = ROOT / "build/static/jprof"
    need(static.exists(), "the binary of `make static`")
    for program in (static, need_program("busybox"), limited_to_least_capabilities()):
        shutil.copy(program, root / "bin")
    for name in PROGRAMS:
        shutil.copy(burner(f"{name}_loop", "-static"), root / "bin" / name)
    shutil.copy(compile_c(HERE / "preempted.c", "-static", "-pthread"), root / "bin/preempted")
    shutil.copy(HERE / "guest-init", root / "init")
    shutil.copy(HERE / job, root / "job")
    (root / "bin/sh").symlink_to("busybox")
    script = "find . | cpio --quiet -o -H newc >../initramfs"
    subprocess.run(script, shell=True, cwd=root, check=True)
    return folder / "initramfs"


def boot(version, job, parameters, folder):
    command = [need_program("qemu-system-x86_64"), *MACHINE.split(), "-m", "512"]
    command += ["-kernel", debian_kernel(version), "-initrd", make_initramfs(job, folder)]
    command += ["-append", f"console=ttyS0 {KERNEL_PARAMETERS} {parameters}"]
    command += ["-serial", "stdio", "-serial", f"file:{folder}/results.tar"]
    done = subprocess.run(command, input=b"", capture_output=True, timeout=600, check=False)
    console = done.stdout.decode(errors="replace")
    assert (folder / "results.tar").stat().st_size and not kernel_faults(console), console
    with tarfile.open(folder / "results.tar") as archive:
        archive.extractall(folder / "results")
    return folder / "results"


def check_other_events(results):
    def stacks_of(name):
        path = results / f"{name}.folded"
        assert path.exists(), (results / "events.log").read_text()
        return parse_folded(path.read_text()).matching(r"^\[on_cpu0 pid=\d+\];_start;.*;main;")

    assert stacks_of("wall").matching(r"usleep;.*nanosleep.*_\[k\];\[sleeping\]$")
    assert stacks_of("wall").matching("on_cpu0_loop$")
    assert "wait4(kernel)" in (results / "stack.txt").read_text()
    assert stacks_of("syscalls").matching("usleep;")
    assert stacks_of("on_cpu0").share(lambda stack: stack[-1] == "on_cpu0_loop") == 1
    assert "throttling" in report_findings(results / "quota.pb.gz")


@pytest.mark.parametrize(("version", "start_with"), [("6.1", "env"), ("6.12", "limited")])
def test_a_whole_machine(version, start_with, tmp_path):
    """As root with Debian's own settings, or with the least capabilities."""
    results = boot(version, "guest-whole-machine", f"start_with={start_with}", tmp_path)
    assert (results / "release").read_text().startswith(f"{version}.")
    assert (results / "status").read_text() == "0\n", (results / "log").read_text()
    kept = int((results / "capabilities").read_text().split()[1], 16)
    assert (kept >> CAP_BPF & 1, kept >> CAP_SYS_ADMIN & 1) == (0, start_with == "env")
    check_other_events(results)
    samples = stored(results / "store")

    for name in PROGRAMS:
        stacks = [each.stack for each in samples if each.labels.get("process") == name]
        whole = [stack for stack in stacks if stack[0] == "_start"]
        assert any(stack[-2:] == ("main", f"{name}_loop") for stack in whole), (name, stacks)

    in_kernel = [each for each in samples if each.labels["service"] == "kernel"]
    assert any("kthread_[k]" in each.stack for each in in_kernel)
    sampled = [each.stack for each in in_kernel if "[unattributed]" not in each.stack]
    assert all(frame.endswith("_[k]") for stack in sampled for frame in stack)

    # The clock went 400 days ahead and then as far back, and no window was lost to --max-age.
    paths = windows(results / "store")
    assert [int(path.name[:10]) for path in paths] == list(range(1, len(paths) + 1))
    profiles = [read_pprof(path.read_bytes()) for path in paths]
    assert {round((each.start_ns - profiles[0].start_ns) / DAY_NS) for each in profiles} == {
        0,
        400,
        -400,
    }
    assert max(each.duration_ns for each in profiles) < DAY_NS


def test_a_thread_may_be_preempted_inside_bpf(tmp_path):
    """Linux 6.13 and later would give both threads one BPF stack, and then oops."""
    results = boot("newest", "guest-preempted", "preempt=full", tmp_path)
    assert tuple(map(int, (results / "release").read_text().split(".")[:2])) >= (6, 13)
    assert (results / "preemption").read_text().endswith("full\n")

    for name, event, callee in (
        ("function", "preempted:probed", "probed"),
        ("tracepoints", "syscalls:sys_enter_getppid", "getppid"),
    ):
        path = results / f"{name}.pb.gz"
        assert path.exists(), (results / f"{name}.log").read_text()
        stacks = report_stacks(path, "-e", event, "--exclude", r"\[unattributed\]")
        in_user_space = {user_mode(stack)[-2:] for stack in stacks}
        assert in_user_space == {("main", callee), ("spin", callee)}, stacks
        assert not stacks.matching("incomplete")

    # The kernel's own count of the runs that it skipped, read while jprof ran.
    misses = max(map(int, re.findall(r"\d+", (results / "alone.misses").read_text())))
    calls = report_stacks(results / "alone.pb.gz")
    assert misses > 100, "this kernel skips nothing, so the next check proves nothing"
    assert calls.matching("main;getppid").total() == pytest.approx(10000, abs=misses / 20)
