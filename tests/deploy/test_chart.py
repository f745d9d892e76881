"""The Helm chart and the manifest that is made from it, against real API servers."""

import json
import os

import pytest
import yaml

from harness import JPROF, ROOT
from harness.compile import run_tool

from . import images
from .chart import CHART, pod_of, render
from .cluster import api_server, architectures_given_a_pod

# These need no guest, but they share the guests' downloads.
pytestmark = [pytest.mark.guest, pytest.mark.xdist_group("chart")]

MANIFEST = ROOT / "tools/packaging/daemonset.yaml"
EVERYTHING = {
    "image": {"repository": "registry.example.com/jprof", "tag": "7", "pullSecrets": ["pull"]},
    "events": ["cpu", "alloc"],
    "extraArgs": ["--exact-inlining", "--label=note=a: b"],
    "backends": {"pyroscope": "http://pyroscope:4040", "otlp": "http://otel:4318", "tenant": "t"},
    "secret": {"name": "tokens", "values": {"JPROF_PYROSCOPE_HEADERS": "Authorization=x"}},
    "tolerations": [{"key": "java", "operator": "Exists"}],
    "resources": {"limits": {"memory": "2Gi"}},
    "architectures": ["arm64"],
    "priorityClassName": "system-node-critical",
}


@pytest.fixture
def everything(tmp_path):
    (tmp_path / "values.json").write_text(json.dumps(EVERYTHING))
    return f"--values={tmp_path}/values.json"


def test_the_chart_passes_lint_and_has_jprofs_version(everything):
    run_tool(images.helm(), "lint", "--strict", CHART)
    run_tool(
        images.helm(), "lint", "--strict", CHART, everything, "--set=serviceMonitor.enabled=true"
    )
    version = yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"]
    assert version == run_tool(JPROF, "--version").split()[1]


def test_the_manifest_is_the_charts():
    path = f"PATH={images.helm().parent}:{os.environ['PATH']}"
    rendered = run_tool("env", path, ROOT / "tools/packaging/render-manifest")
    assert MANIFEST.read_text() == rendered, "run `make manifest`"


def test_every_value_reaches_the_pod(everything):
    objects = render(everything, "--set=serviceMonitor.enabled=true")
    pod = pod_of(objects["DaemonSet"])
    (container,) = pod["spec"]["containers"]
    assert container["image"] == "registry.example.com/jprof:7"
    (nodes,) = pod["spec"]["affinity"]["nodeAffinity"].values()
    assert nodes["nodeSelectorTerms"][0]["matchExpressions"][0]["values"] == ["arm64"]
    assert set(container["args"]) >= {
        *("--event=cpu,alloc", "--pyroscope=http://pyroscope:4040", "--otlp=http://otel:4318"),
        *("--tenant=t", *EVERYTHING["extraArgs"]),
    }
    assert "DAC_OVERRIDE" in container["securityContext"]["capabilities"]["add"]
    assert container["resources"]["limits"] == {"memory": "2Gi"}
    assert pod["spec"]["tolerations"] == EVERYTHING["tolerations"]
    assert pod["spec"]["imagePullSecrets"] == [{"name": "pull"}]
    assert container["envFrom"][0]["secretRef"]["name"] == objects["Secret"]["metadata"]["name"]
    assert objects["Secret"]["stringData"] == EVERYTHING["secret"]["values"]

    monitor, service = objects["ServiceMonitor"]["spec"], objects["Service"]
    assert monitor["selector"]["matchLabels"] == service["metadata"]["labels"]
    assert service["spec"]["selector"] == pod["metadata"]["labels"]
    (port,) = service["spec"]["ports"]
    assert monitor["endpoints"][0]["port"] == port["name"]
    assert port["targetPort"] == container["ports"][0]["name"]


@pytest.mark.parametrize(
    ("setting", "message"),
    [("event={cpu}", "'event' not allowed"), ("sysAdmin=false,events={alloc}", "sysAdmin=true")],
)
def test_a_wrong_value_is_refused(setting, message):
    with pytest.raises(RuntimeError, match=message):
        render(f"--set={setting}")


def admitted_pod(client, tmp_path):
    """The pod that the server's DaemonSet would make, as the server would store it."""
    daemonset = json.loads(run_tool(*client, "kubectl", "-njprof", "get", "ds/jprof", "-ojson"))
    (tmp_path / "pod.json").write_text(json.dumps(pod_of(daemonset)))
    create = ("create", "--dry-run=server", "-ojson", "-f", tmp_path / "pod.json")
    return json.loads(run_tool(*client, "kubectl", *create))


def test_kubectl_apply_replaces_the_releases_manifest(tmp_path):
    released = tmp_path / "released.yaml"
    released.write_text(
        run_tool("git", "-C", ROOT, "show", f"{images.RELEASE}:{MANIFEST.relative_to(ROOT)}")
    )
    with api_server("1.34.3", tmp_path) as client:
        run_tool(*client, "kubectl", "apply", "-f", released)
        assert "jprof configured" in run_tool(*client, "kubectl", "apply", "-f", MANIFEST)
        (container,) = admitted_pod(client, tmp_path)["spec"]["containers"]
        assert architectures_given_a_pod(client, tmp_path) == {"amd64", "arm64"}
    assert container["securityContext"]["appArmorProfile"] == {"type": "Unconfined"}
    assert container["securityContext"]["seLinuxOptions"] == {"type": "spc_t"}


def test_helm_installs_it_before_kubernetes_1_30(everything, tmp_path):
    with api_server("1.29.4", tmp_path) as client:
        run_tool(*client, "kubectl", "create", "namespace", "jprof")
        run_tool(*client, "helm", "install", "jprof", CHART, "--namespace=jprof", everything)
        annotations = admitted_pod(client, tmp_path)["metadata"]["annotations"]
        assert architectures_given_a_pod(client, tmp_path) == {"arm64"}
    assert annotations["container.apparmor.security.beta.kubernetes.io/jprof"] == "unconfined"
