from pathlib import Path

from asyncops.testing import Conformance
from asyncops_app_configuration_store import CLIENTS


class TestAppConfigurationStore(Conformance):
    client = CLIENTS[0]
    manifests = Path(__file__).parents[1] / "example.yaml"
