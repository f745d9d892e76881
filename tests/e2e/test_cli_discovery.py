"""`jprof list`, `jprof doctor`, and JVMs by name."""

import re
import signal
import uuid
import zipfile
from pathlib import Path

import pytest
from cli_support import (
    NO_PID,
    as_nobody,
    assert_refused,
    in_altered_host,
    let_burn,
    run,
    start_burner,
)

from harness import JPROF, Profiler, compile_java, need_root, run_jprof, start, start_java

EXACT = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints"]


def listed(done):
    assert done.returncode == 0, done.stderr
    header, *rows = (line.split() for line in done.stdout.splitlines())
    return {int(row[0]): dict(zip(header, row, strict=False)) for row in rows}


def findings(done):
    """Doctor's lines, as (grade, text) by topic."""
    lines = done.stdout.splitlines()
    return {line[6:21].strip(): (line[:4].strip(), line[22:]) for line in lines}


def start_jar(jdk, path):
    with zipfile.ZipFile(path, "w") as jar:
        jar.writestr("META-INF/MANIFEST.MF", "Main-Class: Spin\n")
        jar.write(compile_java("Spin") / "Spin.class", "Spin.class")
    return start([jdk.java, "-jar", path])


def test_list_and_doctor_know_each_jdk(jdk):
    need_root()
    settings = run(jdk.java, "-XshowSettings:properties", "-version").stderr
    version = re.search(r"java\.version = (\S+)", settings)[1]
    with start_java(jdk, "Spin", flags=["-XX:-UsePerfData"]) as jvm:
        # Stopped, it could not answer an attach.
        jvm.signal(signal.SIGSTOP)
        row = listed(run_jprof("list"))[jvm.pid]
        doctor = run_jprof("doctor", "-p", jvm.pid)
        assert ") T " in Path(f"/proc/{jvm.pid}/stat").read_text()
    assert (row["USER"], row["MAIN"]) == ("root", "Spin")
    assert row["VERSION"].startswith(version)
    assert doctor.returncode == 0, doctor.stdout
    assert findings(doctor)["JVM"][0] == "ok"
    assert version in findings(doctor)["JVM"][1]
    assert findings(doctor)["inlining"][0] == "warn"


@pytest.mark.sanitize
def test_doctor_reads_the_jvms_flags(any_jdk):
    need_root()
    with start_java(any_jdk, "Spin", flags=[*EXACT, "-XX:+DisableAttachMechanism"]) as jvm:
        found = findings(run_jprof("doctor", "-p", jvm.pid))
        row = listed(as_nobody("list"))[jvm.pid]
    assert found["inlining"][0] == "ok"
    assert found["perf-map writer"][0] == "warn"
    assert (row["VERSION"], row["MAIN"]) == ("?", "Spin")


def test_list_with_no_jvm():
    need_root()
    done = run("unshare", "--pid", "--fork", "--mount-proc", JPROF, "list")
    assert (done.returncode, done.stdout) == (0, "")
    assert "no JVM" in done.stderr


def test_jvm_by_name(any_jdk, tmp_path):
    name = f"shop-{uuid.uuid4().hex}"
    with (
        start_jar(any_jdk, tmp_path / f"{name}.jar") as whole,
        start_jar(any_jdk, tmp_path / f"{name}-admin.jar") as longer,
    ):
        assert_refused(run_jprof("-p", name[:-1]), 1, "2 JVMs", str(whole.pid), str(longer.pid))
        for word, jvm in [(name, whole), (f"{name[5:]}-ADM", longer)]:
            with Profiler("-p", word, "-F", 999) as profiler:
                profiler.expect(rf"profiling {name}.*\.jar \(pid {jvm.pid}\)")
                let_burn(jvm.pid)
                assert profiler.stop().stacks.matching("Spin.main")


def test_doctor_shows_each_failure_with_its_fix():
    done = in_altered_host("mount -t tmpfs none /sys/kernel/btf", "doctor", "-p", NO_PID)
    failures = {topic: text for topic, (grade, text) in findings(done).items() if grade == "FAIL"}
    assert done.returncode == 1
    assert list(failures) == ["BTF", "process"]
    assert "CONFIG_DEBUG_INFO_BTF" in failures["BTF"]


def test_doctor_without_privileges():
    done = as_nobody("doctor")
    found = findings(done)
    assert done.returncode == 1
    assert [found[topic][0] for topic in ("privileges", "BTF", "BPF")] == ["FAIL", "ok", "skip"]


def test_doctor_on_a_native_process():
    need_root()
    with start_burner("idle") as idle:
        done = run_jprof("doctor", "-p", idle.pid)
    assert (done.returncode, findings(done)["JVM"][0]) == (0, "warn")
