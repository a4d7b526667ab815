"""What the loop spends, counted in virtual time."""

from tests.support.manifests import account, group


def test_the_first_sweep_after_a_create_needs_no_get_and_no_write(rig):
    refs = [rig.apply(group()), rig.apply(account())]
    for ref in refs:
        rig.wait(ref)
    rig.run(10)
    objects, calls = [rig.get(ref) for ref in refs], len(rig.cloud.log)

    rig.restart()
    rig.sweep()

    assert [rig.get(ref) for ref in refs] == objects
    assert sorted(call.path.rpartition("/")[2].lower() for call in rig.cloud.log[calls:]) == [
        "resourcegroups",
        "storageaccounts",
    ]
