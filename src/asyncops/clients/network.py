"""Virtual networks."""

from asyncops.clients.base import ArmClient
from asyncops.clients.protocol import Kind

CLIENTS = (
    ArmClient(
        Kind(
            name="VirtualNetwork",
            arm_type="Microsoft.Network/virtualNetworks",
            api_version="2025-05-01",
            stateful=False,
            embedded=("properties.subnets", "properties.virtualNetworkPeerings"),
            children={"subnets": (), "virtualNetworkPeerings": ()},
        )
    ),
    ArmClient(
        Kind(
            name="Subnet",
            arm_type="Microsoft.Network/virtualNetworks/subnets",
            api_version="2025-05-01",
            owner="VirtualNetwork",
            stateful=False,
        )
    ),
)
