"""What the loop spends, counted in virtual time."""

from tests.support.manifests import account, group, network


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


def test_an_operation_of_one_second_needs_one_poll(rig):
    rig.cloud.latency = 1
    rig.wait(rig.apply(group()))
    for number in range(10):
        rig.wait(rig.apply(network(f"net{number}")))

    assert sum("/operationStatuses/" in call.path for call in rig.cloud.log) == 10
