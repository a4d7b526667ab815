from pathlib import Path

from asyncops_app_configuration_store import CLIENTS

from asyncops.testing import Conformance

ACTIONS = {
    "listKeys": {
        "value": [
            {"name": "Primary", "connectionString": "Id=1;Secret=can-write"},
            {"name": "Primary Read Only", "connectionString": "Id=2;Secret=can-read"},
        ]
    }
}


class TestAppConfigurationStore(Conformance):
    client = CLIENTS[0]
    manifests = Path(__file__).parents[1] / "example.yaml"
    actions = ACTIONS
