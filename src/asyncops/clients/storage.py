"""Storage accounts."""

from asyncops.clients.base import ArmClient
from asyncops.clients.protocol import Kind, NameRule

CLIENTS = (
    ArmClient(
        Kind(
            name="StorageAccount",
            arm_type="Microsoft.Storage/storageAccounts",
            api_version="2025-06-01",
            immutable=("properties.isHnsEnabled", "properties.isNfsV3Enabled"),
            children={"blobServices/default/containers": ()},
            name_rule=NameRule(r"[a-z0-9]{3,24}", "3-24 lower-case letters or digits"),
        )
    ),
)
