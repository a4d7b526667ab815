"""The chart under real Helm, on a real API server."""

import base64
import json
import shutil
from pathlib import Path

import pytest
import yaml

from asyncops.local.plane import ControlPlane

ROOT = Path(__file__).parents[2]
CHART = ROOT / "charts" / "asyncops"
OURS = "azure.asyncops.io"
WEST = {
    "crds": {"install": False},
    "kinds": ["ResourceGroup"],
    "pluginKinds": {"Widget": "widgets"},
    "stacks": {"enabled": False},
    "azure": {"existingSecret": "ids", "certificateSecret": "cert", "caBundle": {"configMap": "trust"}},
}


def install(plane, release, chart=CHART, **values):
    file = plane.directory / "values.json"
    file.write_text(json.dumps({"installation": "test"} | values))
    plane.helm("upgrade", "--install", release, chart, "--namespace=ops", "--values", file)


def get(plane, *args):
    return json.loads(plane.kubectl("get", *args, "--namespace=ops", "--output=json"))


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    """Two releases. The first owns every CRD."""
    with ControlPlane(tmp_path_factory.mktemp("plane"), controllers=False) as plane:
        plane.kubectl("create", "namespace", "ops")
        plane.kubectl("label", "namespace", "ops", "pod-security.kubernetes.io/enforce=restricted")
        install(plane, "asyncops", stacks={"rules": [{"apiGroups": ["apps"], "resources": ["deployments"]}]})
        install(plane, "west", **WEST)
        yield plane


def test_every_crd_is_installed_well_within_helms_limit(plane):
    installed = plane.kubectl("get", "crds", "--output=name").split()
    assert {name.partition("/")[2] for name in installed} == {path.stem for path in ROOT.glob("crds/*.yaml")}
    release = get(plane, "secret", "sh.helm.release.v1.asyncops.v1")["data"]["release"]
    assert len(base64.b64decode(release)) < 2**20 / 2


def test_the_pods_meet_the_restricted_level(plane):
    for name in ("asyncops", "west-asyncops"):
        spec = get(plane, "deployment", name)["spec"]["template"]["spec"]
        pod = json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec})
        assert "created" in plane.kubectl(
            "create", "--namespace=ops", "--dry-run=server", "-f", "-", input=pod
        )


RIGHTS = [
    # verb, group, resource, name, namespace, and whether each of the two releases may
    ("watch", OURS, "resourcegroups", "", "", True, True),
    ("update", OURS, "resourcegroups/status", "a", "shop", True, True),
    ("update", OURS, "resourcegroups/finalizers", "a", "shop", True, True),
    ("update", OURS, "resourcegroups", "a", "shop", False, False),
    ("delete", OURS, "resourcegroups", "a", "shop", True, False),
    ("patch", OURS, "subnets", "a", "shop", True, False),
    ("patch", OURS, "widgets/status", "a", "shop", False, True),
    ("patch", OURS, "stacks/status", "a", "shop", True, False),
    ("create", OURS, "stacks", "", "shop", False, False),
    ("watch", OURS, "blueprints", "", "", True, False),
    ("patch", OURS, "blueprints", "a", "", False, False),
    ("create", "", "secrets", "", "shop", True, True),
    ("create", "", "events", "", "shop", True, True),
    ("delete", "", "namespaces", "shop", "", True, False),
    ("patch", "apps", "deployments", "a", "shop", True, False),
    ("create", "", "pods", "", "shop", False, False),
    ("list", "", "persistentvolumeclaims", "", "shop", True, False),
    ("create", "", "serviceaccounts/token", "asyncops", "shop", True, True),
    ("create", "", "serviceaccounts/token", "default", "shop", False, False),
    ("create", "", "serviceaccounts/token", "asyncops-operator", "ops", False, False),
    ("update", "coordination.k8s.io", "leases", "asyncops", "ops", True, False),
    ("update", "coordination.k8s.io", "leases", "west-asyncops", "ops", False, True),
    ("create", "coordination.k8s.io", "leases", "", "ops", True, True),
    ("create", "coordination.k8s.io", "leases", "", "kube-system", False, False),
    ("list", "apiextensions.k8s.io", "customresourcedefinitions", "", "", False, False),
    ("create", "rbac.authorization.k8s.io", "clusterrolebindings", "", "", False, False),
]


def test_each_release_has_only_its_own_rights(plane):
    def review(account, verb, group, resource, name, namespace):
        resource, _, subresource = resource.partition("/")
        attributes = {"verb": verb, "group": group, "resource": resource, "subresource": subresource}
        attributes |= {"name": name, "namespace": namespace}
        spec = {"user": f"system:serviceaccount:ops:{account}", "resourceAttributes": attributes}
        return {"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": spec}

    accounts = ("asyncops-operator", "west-asyncops-operator")
    reviews = yaml.safe_dump_all(review(account, *row[:5]) for row in RIGHTS for account in accounts)
    output = plane.kubectl(
        "create", "--validate=false", "-f-", "-ojsonpath={.status.allowed} ", input=reviews
    )
    answers = (word == "true" for word in output.split())
    assert [(*row[:5], next(answers), next(answers)) for row in RIGHTS] == RIGHTS


def test_a_crd_is_upgraded_and_survives_uninstall_with_its_objects(plane, tmp_path):
    chart = shutil.copytree(CHART, tmp_path / "chart")
    crd = yaml.safe_load((ROOT / f"crds/resourcegroups.{OURS}.yaml").read_text())
    crd["metadata"]["name"] = name = f"gadgets.{OURS}"
    crd["spec"]["names"] = {"kind": "Gadget", "plural": "gadgets"}
    values = {"kinds": ["Gadget"], "stacks": {"enabled": False}}

    def release():
        (chart / "files/crds/gadgets.yaml").write_text(yaml.safe_dump(crd))
        install(plane, "gadgets", chart, **values)

    release()
    plane.kubectl("wait", "--for=condition=Established", "crd", name)
    gadget = {
        "apiVersion": f"{OURS}/v1",
        "kind": "Gadget",
        "metadata": {"name": "a"},
        "spec": {"location": "x"},
    }
    gadgets = f"/apis/{OURS}/v1/namespaces/ops/gadgets"
    plane.kubectl("create", "--raw", gadgets, "-f-", input=json.dumps(gadget))
    crd["spec"]["names"]["shortNames"] = ["gdg"]
    release()
    assert get(plane, "crd", name)["spec"]["names"]["shortNames"] == ["gdg"]

    plane.helm("uninstall", "gadgets", "--namespace=ops")
    assert "gadgets" not in plane.kubectl("get", "deployments,clusterroles", "--namespace=ops")
    assert json.loads(plane.kubectl("get", "--raw", f"{gadgets}/a"))["spec"]["location"] == "x"
    release()
    plane.kubectl("delete", "crd", name)
