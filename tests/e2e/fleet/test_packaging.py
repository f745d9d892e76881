"""make install, make deb and make static, and the files that deploy them."""

import shutil
import subprocess

import pytest
import yaml
from programs import least_capabilities
from stores import add_window, sample

from harness import JPROF, ROOT, need, need_program, need_root, parse_folded, start_java, wait_until
from harness.code_maps import leaving_no_files, perf_map_path
from harness.compile import run_tool
from harness.daemon import Daemon
from harness.process import TIMEOUT
from harness.serve import Server

PACKAGING = ROOT / "tools/packaging"
STATIC = ROOT / "build/static/jprof"


def make(*args):
    return run_tool("make", "--silent", "-C", ROOT, *args)


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def test_install_and_uninstall(tmp_path):
    root = tmp_path / "a root"
    options = (f"DESTDIR={root}", "PREFIX=/opt/x")
    make("install", *options)
    assert files_under(root / "opt/x") >= {
        "bin/jprof",
        "lib/jprof/jprof-gdb.py",
        "lib/jprof/jprof-jmh.jar",
        "lib/jprof/libjprof-gdb.so",
        "lib/jprof/libjprof-perfmap.so",
        "lib/systemd/system/jprof.service",
        "share/man/man1/jprof.1",
    }
    assert "ExecStart=/opt/x/bin/jprof " in next(root.rglob("jprof.service")).read_text()
    assert "daemon" in run_tool(root / "opt/x/bin/jprof", "--help")
    make("uninstall", *options)
    assert not files_under(root)


def test_the_package(tmp_path):
    make("deb")
    (package,) = (ROOT / "build").glob(f"jprof_{run_tool(JPROF, '--version').split()[1]}_*.deb")
    depends = run_tool("dpkg-deb", "--field", package, "Depends")
    assert "libbpf1" in depends
    assert "libcurl" not in depends
    run_tool("dpkg-deb", "--extract", package, tmp_path)
    assert files_under(tmp_path) >= {
        "etc/default/jprof",
        "usr/lib/jprof/jprof-jmh.jar",
        "usr/share/man/man1/jprof.1.gz",
    }
    assert "daemon" in run_tool(tmp_path / "usr/bin/jprof", "--help")

    unit = tmp_path / "lib/systemd/system/jprof.service"
    unit.write_text(unit.read_text().replace("=/usr/bin/", f"={tmp_path}/usr/bin/"))
    analyze = need_program("systemd-analyze")
    done = subprocess.run([analyze, "verify", "--man=no", unit], capture_output=True, check=True)
    assert b"jprof" not in done.stdout + done.stderr
    run_tool(analyze, "security", "--offline=true", "--threshold=40", unit)


@pytest.mark.parametrize("binary", [JPROF, STATIC], ids=["default", "static"])
def test_a_copy_attaches_its_writer_with_the_checkout_gone(binary, any_jdk, tmp_path):
    need_root()
    need(binary.exists(), str(binary))
    copy = shutil.copy(binary, tmp_path)
    hidden = (
        "unshare",
        "--mount",
        "sh",
        "-c",
        'mount -t tmpfs none "$0" && cd / && exec "$@"',
        ROOT,
    )
    with leaving_no_files(start_java(any_jdk, "Spin")) as jvm:
        run_tool(*hidden, copy, "perfmap", "-p", jvm.pid, "--timeout", TIMEOUT)
        wait_until(lambda: "Spin.hot" in perf_map_path(jvm.pid).read_text(), "the writer's map")
        folded = run_tool(*hidden, copy, "-p", jvm.pid, "-d", 1, "-F", 999)
    assert "Spin.hot" in parse_folded(folded).frames()


def test_the_static_binary_says_that_it_cannot_upload(store):
    need(STATIC.exists(), str(STATIC))
    assert "INTERP" not in run_tool("readelf", "--program-headers", STATIC)
    command = [STATIC, "daemon", "-p", "1", "--store", store, "--otlp", "http://127.0.0.1:9"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, "static jprof cannot upload" in done.stderr) == (1, True)


def test_the_static_binary_serves_a_store(store):
    need(STATIC.exists(), str(STATIC))
    add_window(store, 1, [sample("main;work", 7)])
    with Server(store, jprof=STATIC) as server:
        assert server.get("").status == server.get("view").status == 200
        assert server.get("profile.folded").text == "main;work 7\n"


def test_the_daemonset_has_valid_arguments_and_the_units_privileges(store, idle):
    _, daemonset = yaml.safe_load_all((PACKAGING / "daemonset.yaml").read_text())
    (container,) = daemonset["spec"]["template"]["spec"]["containers"]
    options = [
        word for word in container["args"][1:] if not word.startswith(("--store", "--listen"))
    ]
    with Daemon(store, *idle, *options) as daemon:
        daemon.stop()
    unit = (PACKAGING / "jprof.service").read_text()
    assert f"CapabilityBoundingSet={' '.join(least_capabilities())}\n" in unit
