"""A kind whose first list has met a passing fault is not taken to have no objects."""

from tests.support.manifests import account, group
from tests.support.rig import ready


def test_a_dependency_of_an_unlisted_kind_is_not_called_missing(make_rig):
    rig = make_rig()
    owner, old = ready(rig, group()), ready(rig, account())
    rig.cluster.unlisted.add(owner.kind)
    rig.cluster.cache.forget(owner, rig.get(owner)["metadata"]["uid"])
    new = rig.apply(account("second"))
    rig.run(100)
    assert rig.reason(old) == "Succeeded"
    assert rig.condition(new)["message"] == "Waiting until the cluster lists its ResourceGroup objects."

    rig.cluster.cache.put(rig.get(owner))
    rig.wait(new)
