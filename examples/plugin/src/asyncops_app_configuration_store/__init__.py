"""The AppConfigurationStore kind: Microsoft.AppConfiguration/configurationStores."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from asyncops.plugin import Arm, ArmClient, Json, Kind, NameRule, Observation, Target

KIND = Kind(
    name="AppConfigurationStore",
    arm_type="Microsoft.AppConfiguration/configurationStores",
    api_version="2024-06-01",
    owner="ResourceGroup",
    stateful=True,
    immutable=("properties.softDeleteRetentionInDays",),
    write_only=("properties.createMode",),
    children={"replicas": ()},
    secrets=("connectionString", "readOnlyConnectionString"),
    name_rule=NameRule(r"[-A-Za-z0-9]{5,50}", "5-50 letters, digits or hyphens"),
    schema_file=str(Path(__file__).with_name("schema.json")),
)

_SECRET_BY_KEY = {"Primary": "connectionString", "Primary Read Only": "readOnlyConnectionString"}


class StoreClient(ArmClient):
    async def prepare(self, arm: Arm, target: Target, body: Json) -> Json:
        """Azure requires a SKU, so a manifest that names none gets the free one."""
        return {"sku": {"name": "free"}, **body}

    async def secrets(self, arm: Arm, target: Target, live: Observation) -> Mapping[str, Any]:
        keys = (await self.action(arm, target, "listKeys")).get("value", [])
        return {
            _SECRET_BY_KEY[key["name"]]: key["connectionString"]
            for key in keys
            if key["name"] in _SECRET_BY_KEY
        }


CLIENTS = (StoreClient(KIND),)
