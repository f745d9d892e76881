"""A Kubernetes API server on loopback. It has no kubelet, so it checks objects and runs none."""

import json
import secrets
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from harness import Process, need_program, wait_until
from harness.compile import run_tool

from . import images
from .guest import PATIENCE


def _free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        servers = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in servers]


def _write_client_settings(folder: Path, port: int, token: str) -> Path:
    cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority": "apiserver.crt"}
    settings = {
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    (folder / "kubeconfig").write_text(json.dumps(settings))
    return folder / "kubeconfig"


@contextmanager
def api_server(version: str, folder: Path) -> Iterator[list[object]]:
    """Gives the start of a command whose kubectl or helm talks to this server, and to no other."""
    programs = images.kubernetes("kubectl", version).parent
    etcd = images.from_conda("etcd=3.4.16") / "bin/etcd"
    token = secrets.token_hex()
    (folder / "tokens").write_text(f"{token},test,test,system:masters\n")
    run_tool(need_program("openssl"), "genrsa", "-out", folder / "accounts", 2048)
    port, *others = _free_ports(3)
    clients, peers = (f"http://127.0.0.1:{each}" for each in others)
    commands = (
        f"""{etcd} --listen-client-urls={clients} --advertise-client-urls={clients}
            --listen-peer-urls={peers} --initial-advertise-peer-urls={peers}
            --initial-cluster=default={peers}""",
        f"""{programs}/kube-apiserver --etcd-servers={clients} --secure-port={port}
            --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --endpoint-reconciler-type=none
            --cert-dir=. --token-auth-file=tokens --service-cluster-ip-range=192.0.2.0/24
            --service-account-key-file=accounts --service-account-signing-key-file=accounts
            --service-account-issuer=test
            --disable-admission-plugins=ServiceAccount,TaintNodesByCondition""",
    )
    client: list[object] = [
        "env",
        "-i",
        f"HOME={folder}",
        f"PATH={programs}:{images.helm().parent}",
    ]
    client.append(f"KUBECONFIG={_write_client_settings(folder, port, token)}")

    def is_ready() -> bool:
        time.sleep(0.5)  # kubectl takes CPU from the server that it waits for
        probe = [*map(str, client), "kubectl", "get", "--raw", "/readyz"]
        return subprocess.run(probe, capture_output=True, check=False).returncode == 0

    with ExitStack() as running, (folder / "log").open("w") as log:
        for command in commands:
            server = subprocess.Popen(command.split(), cwd=folder, env={}, stdout=log, stderr=log)
            running.enter_context(server)
            running.callback(server.kill)
        wait_until(
            (folder / "apiserver.crt").exists, f"a certificate; see {log.name}", timeout=PATIENCE
        )
        wait_until(is_ready, f"the API server; see {log.name}", timeout=PATIENCE)
        yield client


def architectures_given_a_pod(client: list[object], folder: Path) -> set[str]:
    """Adds a node for each of three CPUs, and lets Kubernetes' own controller place jprof."""
    for name in ("amd64", "arm64", "s390x"):
        labels = {"kubernetes.io/os": "linux", "kubernetes.io/arch": name}
        node = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels}}
        (folder / "node.json").write_text(json.dumps(node))
        run_tool(*client, "kubectl", "create", "-f", folder / "node.json")
    kubectl = [*client, "kubectl", "--namespace=jprof"]
    options = ["--controllers=daemonset", "--leader-elect=false", "--secure-port=0"]
    options.append(f"--kubeconfig={folder}/kubeconfig")
    with Process([*client, "kube-controller-manager", *options]):
        # The controller writes the status after it has made every pod.
        placed = "--for=jsonpath={.status.observedGeneration}"
        run_tool(*kubectl, "wait", "ds/jprof", placed, f"--timeout={PATIENCE}s")
    nodes = "{.items[*].spec.affinity.nodeAffinity..matchFields[0].values[0]}"
    return set(run_tool(*kubectl, "get", "pods", f"-ojsonpath={nodes}").split())
