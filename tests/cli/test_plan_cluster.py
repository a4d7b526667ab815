"""`plan` against the real API server, with each way of logging in."""

import json
import os
import sys

import pytest
import yaml

from asyncops.local.azure import SUBSCRIPTION
from tests.support import manifests as m
from tests.support.cluster import eventually
from tests.support.commands import Commands


@pytest.fixture
def commands(api, simulator):
    return Commands(api, simulator)


def script(path, body):
    path.write_text(f"#!{sys.executable}\nimport json, sys\n{body}\n")
    path.chmod(0o755)
    return path


def actions(result):
    return [change["action"] for change in json.loads(result.stdout)["changes"]]


def test_exit_codes_follow_an_object_through_its_life(api, commands):
    """ASYNCOPS_INSTALLATION is unset, so the name comes from the cluster."""
    group = m.group(api.namespace, tags={"a": "1"})
    first = commands.plan([group], "-o", "json")
    assert (first.exit_code, actions(first)) == (2, ["create"])
    assert api.list("ResourceGroup") == []

    api.plane.kubectl("apply", "-n", api.namespace, "-f", "-", input=json.dumps(group))
    api.wait(api.apply({"kind": "ResourceGroup", "metadata": {"name": api.namespace}}))
    unchanged = commands.plan([group])
    assert (unchanged.exit_code, unchanged.stdout) == (0, "No changes: 1 unchanged.\n")
    edited = commands.plan([m.group(api.namespace, tags={"b": "2"})])
    assert edited.exit_code == 2
    assert '+ tags.b: "2"' in edited.stdout
    assert '- tags.a: "1"' in edited.stdout
    assert actions(commands.plan([group], "--delete", "-o", "json")) == ["delete"]


def test_an_exec_plugin_and_az_login_are_enough(api, commands, cloud, tmp_path):
    credential = {"apiVersion": "client.authentication.k8s.io/v1", "status": {"token": api.plane.token}}
    plugin = script(tmp_path / "kubelogin", f"print(json.dumps({credential!r}))")
    config = yaml.safe_load(api.plane.kubeconfig.read_text())
    config["users"][0]["user"] = {"exec": {"apiVersion": credential["apiVersion"], "command": str(plugin)}}
    (tmp_path / "config").write_text(yaml.safe_dump(config))
    token = {"accessToken": cloud.issue_token(), "expires_on": 4102444800}
    script(tmp_path / "az", f"print({SUBSCRIPTION!r} if 'show' in sys.argv else json.dumps({token!r}))")
    result = commands.plan(
        [m.group(api.namespace)],
        *("-o", "json"),
        KUBECONFIG=str(tmp_path / "config"),
        PATH=f"{tmp_path}{os.pathsep}{os.environ['PATH']}",
        **dict.fromkeys(
            f"AZURE_{name}" for name in ("SUBSCRIPTION_ID", "TENANT_ID", "CLIENT_ID", "CLIENT_SECRET")
        ),
    )
    assert (result.exit_code, actions(result)) == (2, ["create"])


def test_a_user_who_may_read_one_kind_in_one_namespace(api, commands):
    api.wait(api.apply(m.group(api.namespace)))
    for words in (
        "serviceaccount reader",
        "role reader --verb=get,list --resource=resourcegroups.azure.asyncops.io",
        f"rolebinding reader --role=reader --serviceaccount={api.namespace}:reader",
    ):
        api.plane.kubectl("create", "-n", api.namespace, *words.split())
    kubeconfig = str(api.plane.service_account_kubeconfig(api.namespace, "reader"))
    edited = [m.group(api.namespace, tags={"a": "1"})]
    assert eventually(
        lambda: actions(commands.plan(edited, "-o", "json", KUBECONFIG=kubeconfig)) == ["update"]
    )
    assert f"ResourceGroup/{api.namespace}" in commands.run("status", KUBECONFIG=kubeconfig).stdout


@pytest.mark.parametrize(
    ("variables", "cause"),
    [({"KUBECONFIG": "/nowhere"}, "KUBECONFIG: there is no file"), ({"AZURE_CLOUD": "Mars"}, "AZURE_CLOUD")],
)
def test_a_wrong_setting_is_one_line(commands, variables, cause):
    result = commands.plan([m.group()], **variables)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert cause in result.stderr


def test_no_login_is_one_line(api, commands, tmp_path):
    script(tmp_path / "az", """sys.exit("ERROR: Please run 'az login' to setup account.")""")
    path = f"{tmp_path}{os.pathsep}{os.environ['PATH']}"
    result = commands.plan([m.group("a"), m.group("b")], AZURE_CLIENT_SECRET=None, PATH=path)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert "az login" in result.stderr
