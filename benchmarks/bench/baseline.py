"""The operator that a user would write instead: kopf's handlers and timer, and the SDK's pollers.

It reads the same manifests. In its favour, it keeps one async client, polls and retries after a second
in place of the defaults of 30 and 60, posts no Events, and sends a PUT only where a GET shows drift.
"""

import os
from typing import Any

import kopf
from azure.core.exceptions import ResourceNotFoundError
from azure.identity.aio import ClientSecretCredential
from azure.mgmt.resource.resources.aio import ResourceManagementClient

GROUP = "azure.asyncops.io"
PERIOD = float(os.environ["BASELINE_PERIOD"])
SUBSCRIPTION = os.environ["AZURE_SUBSCRIPTION_ID"]
KINDS = {  # the owner's kind, and the path beneath the owner
    "ResourceGroup": (None, "resourceGroups"),
    "VirtualNetwork": ("ResourceGroup", "providers/Microsoft.Network/virtualNetworks"),
    "Subnet": ("VirtualNetwork", "subnets"),
    "ManagedIdentity": ("ResourceGroup", "providers/Microsoft.ManagedIdentity/userAssignedIdentities"),
}
API_VERSION = "2024-01-01"
BODY = ("location", "tags", "properties")

ready: dict[tuple[str, str], str] = {}
"""The ARM id of each object that is Ready. `kopf.index` would cost far more at start-up."""


@kopf.on.startup()
async def connect(settings: kopf.OperatorSettings, memo: kopf.Memo, **_: Any) -> None:
    settings.posting.enabled = False
    settings.persistence.progress_storage = kopf.AnnotationsProgressStorage()
    credential = ClientSecretCredential(
        os.environ["AZURE_TENANT_ID"], os.environ["AZURE_CLIENT_ID"], os.environ["AZURE_CLIENT_SECRET"]
    )
    endpoint = os.environ["AZURE_RESOURCE_MANAGER_ENDPOINT"]
    memo.arm = ResourceManagementClient(credential, SUBSCRIPTION, endpoint, polling_interval=1)


@kopf.on.resume(GROUP, kopf.EVERYTHING)
async def remember(body: kopf.Body, name: str, **_: Any) -> None:
    if id := body.status.get("id"):
        ready[body["kind"], name] = id


@kopf.on.create(GROUP, kopf.EVERYTHING, backoff=1)
@kopf.on.update(GROUP, kopf.EVERYTHING, backoff=1)
async def apply(body: kopf.Body, name: str, memo: kopf.Memo, patch: kopf.Patch, **_: Any) -> None:
    owner_kind, path = KINDS[body["kind"]]
    needs = [(each["kind"], each["name"]) for each in body.spec.get("inputs", {}).values()]
    owner = (owner_kind, body.spec["owner"]["name"]) if owner_kind else None
    if any(key and key not in ready for key in (owner, *needs)):
        raise kopf.TemporaryError("A dependency is not Ready.", delay=1)
    id = f"{ready[owner] if owner else f'/subscriptions/{SUBSCRIPTION}'}/{path}/{name}"
    await put(memo.arm, id, body)
    ready[body["kind"], name] = patch.status["id"] = id
    patch.status["conditions"] = [
        {
            "type": "Ready",
            "status": "True",
            "reason": "Succeeded",
            "message": "",
            "observedGeneration": body.meta["generation"],
            "lastTransitionTime": body.meta["creationTimestamp"],
        }
    ]


@kopf.timer(GROUP, kopf.EVERYTHING, interval=PERIOD, initial_delay=PERIOD, sharp=True, backoff=1)
async def repair(body: kopf.Body, memo: kopf.Memo, **_: Any) -> None:
    if id := body.status.get("id"):
        try:
            live = (await memo.arm.resources.get_by_id(id, api_version=API_VERSION)).as_dict()
        except ResourceNotFoundError:
            live = {}
        if not holds(live, wanted(body)):
            await put(memo.arm, id, body)


@kopf.on.delete(GROUP, kopf.EVERYTHING, backoff=1)
async def delete(body: kopf.Body, name: str, memo: kopf.Memo, **_: Any) -> None:
    if id := ready.get((body["kind"], name)):
        await (await memo.arm.resources.begin_delete_by_id(id, api_version=API_VERSION)).result()
        del ready[body["kind"], name]


async def put(arm: ResourceManagementClient, id: str, body: kopf.Body) -> None:
    if body["kind"] == "ResourceGroup":
        await arm.resource_groups.create_or_update(body.meta["name"], wanted(body))
    else:
        poller = await arm.resources.begin_create_or_update_by_id(id, wanted(body), api_version=API_VERSION)
        await poller.result()


def wanted(body: kopf.Body) -> dict[str, Any]:
    return {key: body.spec[key] for key in BODY if key in body.spec}


def holds(live: Any, want: Any) -> bool:
    if isinstance(want, dict):
        return isinstance(live, dict) and all(holds(live.get(key), value) for key, value in want.items())
    return bool(live == want)
