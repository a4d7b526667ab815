"""The web-app example, with only the rights that the chart gives for the values that it names."""

import re
from pathlib import Path

import yaml

from asyncops.kube.api import Ref
from asyncops.local.operator import OperatorProcess
from asyncops.local.plane import ControlPlane
from asyncops.local.rollouts import PretendRollouts
from tests.stack.blueprints import namespace_ref
from tests.support.cluster import Api
from tests.support.manifests import decoded, group_id, secret_ref

ROOT = Path(__file__).parents[2]
BLUEPRINT, STACK = (
    (ROOT / "examples/web-app" / name).read_text() for name in ("blueprint.yaml", "stack.yaml")
)


def install_chart(plane, directory):
    """Returns a kubeconfig for the operator's account."""
    plan, values = (
        yaml.safe_load(BLUEPRINT),
        yaml.safe_load("\n".join(re.findall("^#   (.*)", BLUEPRINT, re.M))),
    )
    objects = [step["object"] for step in plan["spec"]["steps"]]
    kinds = [obj["kind"] for obj in objects if obj["apiVersion"] == plan["apiVersion"]]
    (directory / "values.yaml").write_text(yaml.safe_dump(values | {"installation": "chart", "kinds": kinds}))
    plane.helm("install", "asyncops", ROOT / "charts/asyncops", "--values", directory / "values.yaml")
    plane.kubectl("wait", "--for=condition=Established", "crd", "--all")
    plane.restart_controllers()
    return plane.service_account_kubeconfig("default", "asyncops-operator")


def test_the_web_app_example_converges_and_deletes_cleanly(simulator, cloud, tmp_path):
    with (
        ControlPlane(tmp_path) as plane,
        OperatorProcess(install_chart(plane, tmp_path), simulator.environment(), tmp_path / "log") as process,
    ):
        api, shop = Api.in_new_namespace(plane), yaml.safe_load(STACK)
        shop["spec"]["parameters"]["prefix"] = api.namespace
        api.apply(yaml.safe_load(BLUEPRINT))
        ref, target = api.apply(shop), f"{api.namespace}-shop"
        with PretendRollouts(plane):
            assert len(api.wait(ref, seconds=180)["children"]) == 10

        identity = api.status(Ref("ManagedIdentity", target, "app"))["resource"]["properties"]
        account = api.get(Ref("ServiceAccount", target, "app", "v1"))
        assert account["metadata"]["annotations"]["azure.workload.identity/client-id"] == identity["clientId"]
        assert decoded(api.get(secret_ref("postgres", target)))["url"].startswith("postgresql://app:")
        password = decoded(api.get(secret_ref("postgres-admin", target)))["password"]

        api.delete(ref)
        api.wait(ref, None, seconds=180)
        assert (api.get(namespace_ref(target)), cloud.resource(group_id(target))) == (None, None)
        assert password not in process.logs() + str(api.list("Event", "v1"))
