"""`-prof jprof` under the real JMH, on a benchmark whose phases each run code of their own."""

import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from e2e.cli_support import public_folder
from harness import (
    BUILD,
    JPROF,
    ROOT,
    compile_java,
    default_jdk,
    find_jdk,
    need,
    need_program,
    need_root,
    report_stacks,
    run_jprof,
    start,
    wait_until,
)
from harness.process import TIMEOUT

HERE = Path(__file__).parent
JAR = BUILD / "jprof-jmh.jar"
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
UNMEASURED = "warmupStep|fixture|setUp|tearDown"
QUICK = ["-f", 1, "-wi", 1, "-w", "100ms", "-i", 1, "-r", "200ms"]


def class_path():
    jars = sorted((ROOT / "build/cache/jmh").glob("*.jar"))
    need(jars and JAR.exists(), "JMH and jprof-jmh.jar: run make test-programs")
    return [compile_java(HERE / "Phases.java", classpath=jars), *jars, JAR]


def jmh_command(*args, jdk=None, paths=None):
    need_root()
    joined = ":".join(map(str, paths or class_path()))
    flags = ["-Djmh.ignoreLock=true", "-Djmh.blackhole.autoDetect=false", "-Dfile.encoding=UTF-8"]
    return [(jdk or default_jdk()).java, *flags, "-cp", joined, "org.openjdk.jmh.Main", *args]


def jmh(folder, *args, prefix=(), **options):
    command = [str(word) for word in (*prefix, *jmh_command(*args, **options))]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    environment = os.environ | {"LC_ALL": "C.UTF-8"}
    return subprocess.run(
        command, cwd=folder, env=environment, timeout=3 * TIMEOUT, check=False, **streams
    ).stdout


def only_profile(folder, output):
    found = list(folder.glob("jprof-results/*/profile.pb.gz"))
    assert len(found) == 1, output
    return found[0]


def assert_only_measured(stacks):
    assert not stacks.matching(UNMEASURED), stacks.matching(UNMEASURED).describe()
    assert stacks.matching("measuredStep").total() >= 5, stacks.describe()


def jprofs_writing_in(folder):
    pids = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            words = path.read_bytes()
        except OSError:
            continue
        if b"\0--jmh\0" in words and bytes(folder) in words:
            pids.append(int(path.parent.name))
    return pids


@pytest.mark.parametrize("major", [8, 25])
def test_only_what_is_measured_is_in_the_profile_and_the_instructions(tmp_path, major):
    forks = 2 if major == 25 else 1
    iterations = ["-wi", 1, "-w", "300ms", "-i", 2, "-r", "300ms", "-f", forks, "-wf", forks - 1]
    output = jmh(
        tmp_path, "direct", *iterations, "-prof", "jprof", "-rf", "json", jdk=find_jdk(major)
    )
    profile = only_profile(tmp_path, output)
    folder = profile.parent
    assert not jprofs_writing_in(tmp_path)
    assert folder.name == "shop.Phases.direct-thrpt,fixtureMillis=40,kind=plain"
    assert f"Flame graph: {folder}/flame.html" in output
    assert (folder / "flame.html").read_text().startswith("<!")
    assert json.loads((tmp_path / "jmh-result.json").read_text())[0]["primaryMetric"]["score"] > 0

    stacks = report_stacks(profile)
    assert_only_measured(stacks)
    parts = [report_stacks(path).total() for path in sorted(folder.glob("fork-*.pb.gz"))]
    assert len(parts) == forks and sum(parts) == stacks.total()
    assert re.findall(r"hottest instructions, of (\d+) samples", output) == list(map(str, parts))
    assert "inferred" not in output

    # Each phase multiplies by a number of its own.
    sampled = re.findall(r"^ +([\d.]+)% +0x\w+ (.*)", output, re.MULTILINE)
    assert "0x3333335" in output
    assert not [row for row in sampled if re.search(f"{UNMEASURED}|0x1111111|0x2222223", row[1])]
    in_loop = sum(float(share) for share, text in sampled if "measuredStep" in text) / forks
    expected = 100 * stacks.share(lambda stack: stack[-1].endswith("measuredStep"))
    assert expected / 2 < in_loop < expected + 5


def test_work_on_other_threads_counts_while_it_is_measured(tmp_path):
    """The benchmark's thread is hardly ever sampled, and the fixtures outlast the measuring."""
    options = [
        "-p",
        "kind=own fixtures",
        "-p",
        "fixtureMillis=400",
        "-wi",
        0,
        "-i",
        1,
        "-r",
        "300ms",
    ]
    output = jmh(tmp_path, "handedOver", "-f", 1, *options, "-prof", "jprof")
    assert_only_measured(report_stacks(only_profile(tmp_path, output)))


def test_waits_are_cut_to_the_measured_time(tmp_path):
    options = ["-p", "fixtureMillis=300", "-wi", 0, "-i", 2, "-r", "200ms", "-rf", "json"]
    output = jmh(tmp_path, "handedOver", "-f", 1, *options, "-prof", "jprof:event=wall,cpu,alloc")
    profile = only_profile(tmp_path, output)
    assert_only_measured(report_stacks(profile, "-e", "cpu"))
    assert not report_stacks(profile, "-e", "alloc").matching(UNMEASURED)
    wall = report_stacks(profile, "-e", "wall", "--threads")
    assert_only_measured(wall)
    # This one sleeps through everything, and the loop's own time is known from its frames.
    loop = wall.matching("_jmhStub").total()
    assert loop > 300
    assert wall.matching(r"^\[Finalizer").total() == pytest.approx(loop, rel=0.2)


def test_only_the_pauses_of_the_measured_time_count(tmp_path):
    """The benchmark collects once. So does each fixture, and JMH before each iteration."""
    options = ["-p", "kind=collecting", "-gc", "true", "-wi", 0, "-i", 2, "-r", "300ms", "-f", 1]
    flags = ["-jvmArgs", "-XX:+UseSerialGC -Xmn100m"]
    output = jmh(tmp_path, "direct", *options, *flags, "-prof", "jprof:hottest=0")
    assert "collection pauses: 1, " in output and "safepoints" not in output, output


def test_modes_and_parameters_get_folders_of_their_own(tmp_path):
    kinds = ["../../a/b \x1b$(x)é", "../../a/b_\x1b$(x)é" + "n" * 300]
    options = ["-bm", "ss", "-bs", 5000, "-wi", 0, "-i", 1, "-f", 1, "-p", "fixtureMillis=10"]
    stale = tmp_path / "out/shop.Phases.direct-ss,fixtureMillis=10,kind=x/fork-2.pb.gz"
    stale.parent.mkdir(parents=True)
    stale.touch()
    values = "kind=" + ",".join(["x", "x", *kinds])
    output = jmh(tmp_path, "direct", *options, "-p", values, "-prof", "jprof:dir=out;hottest=0")
    profiles = list(tmp_path.rglob("profile.pb.gz"))
    assert len(profiles) == 4, output
    assert not stale.exists() and "hottest instructions" not in output
    for profile in profiles:
        assert profile.parent.parent == tmp_path / "out"
        assert re.fullmatch(r"shop[\w.,=-]{,220}", profile.parent.name, re.ASCII)
        assert_only_measured(report_stacks(profile))


def test_it_is_listed_and_explains_its_options(tmp_path):
    supported = jmh(tmp_path, "-lprof").partition("Unsupported")[0]
    assert re.search(r"jprof: Flame graphs .*\(discovered\)", supported)
    for options, words in [
        ("help", "hottest=<int>"),
        ("freq=1", "'freq' is not an option"),
        ("event=nonsense", "nonsense"),
        ("path=/no/jprof", "cannot find the program /no/jprof"),
        ("dir=/dev/null/x", "cannot write in /dev/null"),
    ]:
        output = jmh(tmp_path, "direct", "-prof", f"jprof:{options}")
        assert words in output and "# Fork" not in output
    assert "give JMH -f 1" in jmh(tmp_path, "direct", "-f", 0, "-prof", "jprof")
    assert not list(tmp_path.iterdir())


def test_jprof_ends_with_a_benchmark_that_fails(tmp_path):
    output = jmh(tmp_path, "direct", *QUICK, "-p", "kind=failing", "-prof", "jprof")
    assert "planted failure" in output
    assert not jprofs_writing_in(tmp_path)


def test_jprof_ends_with_a_fork_that_is_killed(tmp_path):
    command = jmh_command("direct", "-f", 1, "-wi", 0, "-r", "1min", "-prof", "jprof")
    with start(command, None, cwd=tmp_path) as harness:
        wait_until(lambda: jprofs_writing_in(tmp_path), "jprof to start")
        status = Path(f"/proc/{jprofs_writing_in(tmp_path)[0]}/status").read_text()
        os.kill(int(re.search(r"PPid:\s*(\d+)", status)[1]), signal.SIGKILL)
        harness.wait()
        wait_until(lambda: not jprofs_writing_in(tmp_path), "jprof to end")


@pytest.fixture
def installed():
    """A folder that anyone can use, with jprof as `make install` lays it out, and a class path."""
    with public_folder() as folder:
        classes, *jars, ours = class_path()
        for part in ("bin", "lib/jprof"):
            (folder / part).mkdir(parents=True)
        shutil.copy(JPROF, folder / "bin")
        paths = [shutil.copytree(classes, folder / "classes")]
        paths += [shutil.copy(jar, folder / "lib/jprof") for jar in (*jars, ours)]
        yield folder, paths


def as_nobody_with_sudoers(folder, rules):
    """The rules and the state of sudo hold only in a mount namespace of the command's own."""
    need_program("sudo")
    sudoers = folder / "sudoers"
    sudoers.write_text(f"Defaults !fqdn, !syslog, !pam_acct_mgmt, !pam_session\n{rules}\n")
    sudoers.chmod(0o440)
    script = f'mount --bind {sudoers} /etc/sudoers && mount -t tmpfs none /run && exec "$@"'
    return ["unshare", "--mount", "sh", "-c", script, "sh", *NOBODY]


def test_without_privileges_it_stops_at_once_and_says_how_to_get_them(installed):
    folder, paths = installed
    prefix = as_nobody_with_sudoers(folder, "")
    output = jmh(folder, "direct", "-prof", "jprof", prefix=prefix, paths=paths)
    assert "needs root" in output and "# Fork" not in output
    assert f"nobody ALL=(root) NOPASSWD: {folder}/bin/jprof" in output


@pytest.mark.parametrize("way", ["sudo", "setcap"])
def test_the_advice_on_privileges_works(installed, way):
    folder, paths = installed
    rule = f"nobody ALL=(root) NOPASSWD: {folder}/bin/jprof"
    if way == "setcap":
        paranoid = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
        need(paranoid <= 2, "kernel.perf_event_paranoid of 2 or less, where Debian's own is 3")
        yama = Path("/proc/sys/kernel/yama/ptrace_scope")
        need(not yama.exists() or not int(yama.read_text()), "a Yama ptrace_scope of 0")
        grant = [need_program("setcap"), "cap_bpf,cap_perfmon+ep", folder / "bin/jprof"]
        subprocess.run(grant, check=True)
    prefix = as_nobody_with_sudoers(folder, rule * (way == "sudo"))
    output = jmh(folder, "direct", *QUICK, "-prof", "jprof", prefix=prefix, paths=paths)
    profile = only_profile(folder, output)
    assert_only_measured(report_stacks(profile))
    assert {path.owner() for path in profile.parent.iterdir()} == {"nobody"}
    assert not jprofs_writing_in(folder)


@pytest.mark.sanitize
@pytest.mark.parametrize("lines", ["version 2\n", "version 1\nend 5 0\n", "x" * 100])
def test_lines_that_make_no_sense_fail_the_run(lines):
    need_root()
    with start(["sleep", "infinity"], None) as idle:
        done = run_jprof("--jmh", "-p", idle.pid, input=lines)
    assert done.returncode == 1 and "jprof-jmh.jar of this jprof" in done.stderr
