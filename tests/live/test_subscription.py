"""A lifecycle of resources that cost nothing, on a local control plane.

`make test-live` runs it in the subscription that the AZURE_* variables name. Otherwise it runs
against the simulator, so that it cannot rot.
"""

import os
import uuid

import pytest

from asyncops.local.operator import OperatorProcess
from tests.support.cluster import Api
from tests.support.manifests import decoded, group, manifest, network, secret_ref, subnet

PATIENCE = 600


@pytest.fixture
def azure(request):
    if os.environ.get("ASYNCOPS_TEST_LIVE") != "true":
        return request.getfixturevalue("simulator").environment()
    needed = ("AZURE_SUBSCRIPTION_ID", "AZURE_TENANT_ID", "AZURE_CLIENT_ID")
    if missing := [name for name in needed if not os.environ.get(name)]:
        pytest.fail(f"set {', '.join(missing)}, and a client secret or certificate", pytrace=False)
    return {
        name: value
        for name, value in os.environ.items()
        if name.startswith(("AZURE_", "SSL_")) or name.upper().endswith("_PROXY")
    }


@pytest.mark.timeout(3600)
def test_create_update_recreate_and_delete(plane, azure, tmp_path):
    api, name = Api.in_new_namespace(plane, "live"), f"asyncops-test-{uuid.uuid4().hex[:8]}"
    print(f"If this is interrupted, delete the resource group {name}.")
    environment = azure | {
        "ASYNCOPS_INSTALLATION": name,
        "ASYNCOPS_WATCH_NAMESPACES": api.namespace,
        "ASYNCOPS_LEADER_ELECTION": "false",
    }
    outputs = [{"kind": "Secret", "name": "identity", "data": {"id": "$(self.properties.clientId)"}}]
    spec = {
        "owner": {"name": name},
        "location": "westeurope",
        "outputs": outputs,
        "policy": {"recreate": "Always"},
    }
    manifests = (group(name), network(group=name), subnet(), manifest("ManagedIdentity", "app", spec, {}))
    with OperatorProcess(plane.kubeconfig, environment, tmp_path / "log"):
        refs = _, net, web, identity = [api.apply(obj) for obj in manifests]
        try:
            api.wait(web, seconds=PATIENCE)
            api.edit(net, {"spec": {"tags": {"edited": "yes"}}})
            shown = api.wait(net, seconds=PATIENCE)["resource"]
            assert (shown["tags"]["edited"], len(shown["properties"]["subnets"])) == ("yes", 1)
            first = api.wait(identity, seconds=PATIENCE)["resource"]["properties"]["clientId"]
            api.edit(identity, {"spec": {"location": "northeurope"}})
            second = api.wait(identity, seconds=PATIENCE)["resource"]["properties"]["clientId"]
            assert first != second == decoded(api.get(secret_ref("identity", api.namespace)))["id"]
        finally:
            for ref in refs:
                api.delete(ref)
            api.wait(refs[0], None, seconds=PATIENCE)
