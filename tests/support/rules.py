"""What must hold after every test."""

import json

from tests.support.manifests import CANARIES


def check_conditions(obj):
    """The kstatus rules, and that each state has its one true condition."""
    status = obj.get("status")
    if not status or "conditions" not in status:
        return
    true = [condition["type"] for condition in status["conditions"] if condition["status"] == "True"]
    assert true == [{"Succeeded": "Ready", "Failed": "Stalled"}.get(status["state"], "Reconciling")], status
    assert {condition["observedGeneration"] for condition in status["conditions"]} == {
        status["observedGeneration"]
    }
    assert status["observedGeneration"] <= obj["metadata"]["generation"]
    assert status["conditions"][0]["message"]


def check_no_secret(where, value):
    text = value if isinstance(value, str) else json.dumps(value, default=str)
    for canary in CANARIES:
        at = text.find(canary)
        assert at < 0, f"a secret reached {where}: {text[max(at - 200, 0) : at + 100]}"
