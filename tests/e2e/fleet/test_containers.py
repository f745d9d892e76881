"""Targets in containers, and jprof in one. They are made of the kernel's parts alone."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from host import only_child, quote
from programs import HERE, burner, limited_to_least_capabilities
from wire import wait_for

from harness import need_program, start
from harness.cgroup import in_cgroup
from harness.compile import compile_java
from harness.cpu import CPU
from harness.daemon import Daemon

FAST = ("-F", 499, "--interval", "200ms")
CONTAINER = "5f" * 32
POD = "0a1b2c3d-1111-2222-3333-444455556666"
NOBODY = ("setpriv", "--reuid=54321", "--regid=54321", "--clear-groups")
NAMESPACES = ("unshare", "--user", "--map-root-user", "--mount", "--pid", "--fork", "--kill-child")


@pytest.fixture
def public():
    """A folder that any user may read."""
    with tempfile.TemporaryDirectory(prefix="jprof-test-") as name:
        os.chmod(name, 0o755)
        yield Path(name)


def container(public, app, *command, jdk=None):
    """Root of its own user namespace, outside it a user with no account, and pid 1."""
    shutil.copytree(app, public / "app")
    shutil.copy(HERE / "contain", public)
    (public / "root").mkdir()
    # A JDK from conda has links that lead out of its home.
    mounted = ["env", f"JDK={jdk_prefix(jdk)}"] if jdk else []
    script = (public / "contain", public / "root", public / "app")
    return [*NOBODY, *NAMESPACES, *mounted, *script, *command]


def jdk_prefix(jdk):
    return jdk.home.parents[1] if jdk.home.parts[-2:] == ("lib", "jvm") else jdk.home


def sealed_jvm(public, jdk):
    java = "/jdk" / jdk.java.relative_to(jdk_prefix(jdk))
    flags = ("-XX:+DisableAttachMechanism", "-XX:-UsePerfData", "-XX:TieredStopAtLevel=1")
    return container(public, compile_java("Spin"), java, *flags, "Spin", jdk=jdk)


def is_whole_java_stack(sample):
    return sample.stack == ("Spin.main", "Spin.outer", "Spin.hot")


@pytest.mark.jdks(8, 21)
def test_a_jvm_in_a_sealed_pod(jdk, cgroup, public, store):
    slice_ = f"kubepods-burstable-pod{POD.replace('-', '_')}.slice/cri-containerd-{CONTAINER}.scope"
    (public / "log/containers").mkdir(parents=True)
    (public / f"log/containers/cart-7d9_shop_app-{CONTAINER}.log").touch()
    script = 'mount --bind "$0" /var/log && exec "$@"'
    with_logs = ("unshare", "--mount", "sh", "-c", script, public / "log")
    with (
        Daemon(
            store, "--cgroup", cgroup, *FAST, "--include-process=namespace=shop", prefix=with_logs
        ),
        start([*in_cgroup(cgroup / slice_), *sealed_jvm(public, jdk)]) as pod,
    ):
        labels = wait_for(store, is_whole_java_stack, "the JVM's stacks", least=20)[0].labels
        assert labels["pid"] == str(only_child(pod.pid))
    assert labels.items() >= {
        ("service", "Spin"),
        ("container", CONTAINER),
        ("container_name", "app"),
        ("pod", "cart-7d9"),
        ("pod_uid", POD),
        ("namespace", "shop"),
    }


@pytest.mark.parametrize("linking", ["-static", "-pie"])
def test_musl_in_a_container_inside_jprofs_own(linking, host, public, store):
    program = burner("on_musl", linking, compiler=need_program("musl-gcc"))
    with host.daemon(store, *FAST):
        outer = host.start(quote(*container(public, program.parent, "/app/on_musl")))
        samples = wait_for(store, lambda each: each.stack[-2:] == ("main", "on_musl"), "musl", 10)
        host.run(f"grep -w {samples[0].labels['pid']} /proc/{outer}/task/{outer}/children")


def test_a_process_that_is_gone_has_its_own_container(cgroup, store):
    """As with `kubectl exec`, its parent is elsewhere. Its cgroup is gone too."""
    own, parents = cgroup / f"docker-{CONTAINER}.scope", cgroup / f"docker-{'e' * 64}.scope"
    enter = f"echo 0 >{own}/cgroup.procs; exec {burner('blink')} 3"
    loop = f"echo ready; while :; do mkdir {own}; sh -c '{enter}'; rmdir {own}; sleep 0.01; done"
    with (
        start([*in_cgroup(parents), "sh", "-c", loop]),
        Daemon(store, "--cgroup", cgroup, *FAST),
    ):
        samples = wait_for(store, lambda each: "blink" in each.stack, "short lives", least=30)
    assert {each.labels.get("container") for each in samples} == {CONTAINER}


def test_a_brief_process_has_the_name_that_the_kubelet_has_just_linked(cgroup, public, store):
    """An earlier process of its container was labelled before there was a link."""
    own = cgroup / f"kubepods-pod{POD.replace('-', '_')}.slice/cri-containerd-{CONTAINER}.scope"
    (public / "containers").mkdir()
    with_logs = (
        "unshare",
        "--mount",
        "sh",
        "-c",
        'mount --bind "$0" /var/log && exec "$@"',
        public,
    )
    loop = f"echo ready; while :; do {burner('blink')} 3; sleep 0.01; done"
    with Daemon(store, "--cgroup", cgroup, *FAST, prefix=with_logs):
        with start([*in_cgroup(own), burner("early")]):
            wait_for(store, lambda each: each.labels.get("process") == "early", "the first process")
        (public / f"containers/cart_shop_app-{CONTAINER}.log").touch()
        with start([*in_cgroup(own), "sh", "-c", loop]):
            samples = wait_for(
                store, lambda each: each.labels.get("process") == "blink", "short lives"
            )
    assert {each.labels.get("container_name") for each in samples} == {"app"}


def test_jprof_sees_past_its_own_cgroup_namespace(cgroup, store):
    pod = cgroup / f"kubepods-pod{POD.replace('-', '_')}.slice"
    containers = {"jprof": CONTAINER, "beside": "e" * 64, "outside": None}
    confined = [*in_cgroup(pod / f"cri-containerd-{CONTAINER}.scope"), "unshare", "--cgroup"]
    with (
        start([*in_cgroup(pod / f"cri-containerd-{'e' * 64}.scope"), burner("beside")]),
        start([*in_cgroup(cgroup / "plain"), burner("outside")]),
        Daemon(store, "--cgroup", cgroup, *FAST, prefix=confined),
    ):
        for name, id_ in containers.items():
            (sample, *_) = wait_for(
                store, lambda each, n=name: each.labels.get("process") == n, name
            )
            ids = sample.labels.get("container"), sample.labels.get("pod_uid")
            assert ids == (id_, id_ and POD), name


def test_the_shipped_capabilities_are_enough(any_jdk, host, public, store):
    host.start(quote(*sealed_jvm(public, any_jdk)))
    with host.daemon(store, *FAST, prefix=[limited_to_least_capabilities()]):
        wait_for(store, is_whole_java_stack, "the JVM's stacks", least=20)
        host.run("(while :; do : </proc/self/stat; done) &")
        handler = f"{CPU.syscall_handler}_[k]"
        wait_for(store, lambda each: handler in each.stack, "named kernel frames")
