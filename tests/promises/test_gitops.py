"""Argo CD's health script, in a real Lua 5.1, over statuses that the loop wrote."""

from pathlib import Path

from lupa.lua51 import LuaRuntime

from asyncops.api.names import NO_STATUS
from asyncops.local.azure.documents import merged
from tests.promises.stored import one_in_each_state

SCRIPT = (Path(__file__).parents[2] / "gitops" / "argocd-health.lua").read_text()


def health(obj):
    lua = LuaRuntime()
    lua.globals().obj = lua.table_from(obj, recursive=True)
    result = lua.execute(SCRIPT)
    assert result.message
    return result.status


def test_each_state_has_its_health(rig):
    objects = one_in_each_state(rig)
    assert {name: health(obj) for name, obj in objects.items()} == {
        **dict.fromkeys(("pending", "creating", "recreating", "deleting"), "Progressing"),
        "succeeded": "Healthy",
        "failed": "Degraded",
        "skipped": "Suspended",
    }
    assert health(merged(objects["succeeded"], {"metadata": {"generation": 2}})) == "Progressing"
    assert health(merged(objects["succeeded"], {"status": None})) == "Progressing"
    assert health(objects["succeeded"] | {"status": NO_STATUS}) == "Progressing"
    assert {health({"kind": kind, "metadata": {}}) for kind in ("Blueprint", "Guardrail")} == {"Healthy"}
