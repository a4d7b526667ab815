"""For random estates and edits, the plan's actions are what the operator then does."""

from hypothesis import Phase, event, given, settings
from hypothesis import strategies as st
from structlog.testing import capture_logs

from asyncops.kube.api import Ref
from asyncops.local.memory import merged
from asyncops.local.rig import Rig
from tests.support import manifests as m
from tests.support.planning import actions, plan_on

NET = f"{m.group_id()}/providers/Microsoft.Network/virtualNetworks/net"
IDS = {
    "shop": m.group_id(),
    "net": NET,
    "web": f"{NET}/subnets/web",
    "assets": f"{m.group_id()}/providers/Microsoft.Storage/storageAccounts/assets",
    "thing": m.widget_id("thing"),
    "reader": m.widget_id("reader"),
}
ESTATE = {
    "shop": m.group(),
    "net": m.network(location="$(owner.location)"),
    "web": m.subnet(),
    "assets": m.account(),
    "thing": m.widget(),
    "reader": m.widget(
        "reader",
        inputs={"thing": {"kind": "AzureResource", "name": "thing"}},
        properties={"peer": "$(thing.id)", "size": "$(thing.properties.size)"},
    ),
}
NEEDS = {"web": "net", "reader": "thing"}
POLICIES = [{"policy": {"recreate": value}} for value in ("Always", "OnApproval", "Never")]
TAGS = [{"tags": {"team": "a"}}, {"tags": {"team": "b"}}, {"tags": None}]
EDITS = {
    "shop": [*TAGS, {"location": "northeurope"}],
    "net": [*TAGS, {"location": "uksouth"}],
    "web": [{"properties": {"addressPrefix": "10.0.9.0/24"}}, *POLICIES],
    "assets": [*TAGS, {"sku": {"name": "Standard_GRS"}}, {"sku": {"name": "Premium_LRS"}}, *POLICIES],
    "thing": [{"properties": {"size": 2}}, {"properties": {"colour": "blue"}}, *POLICIES],
    "reader": [*TAGS, {"properties": {"colour": "green"}}, {"policy": {"ignoreChanges": ["tags"]}}],
}
edits = st.lists(st.sampled_from([(name, edit) for name in EDITS for edit in EDITS[name]]), max_size=4)
members = st.sets(st.sampled_from(list(ESTATE)[1:]), max_size=3)
mishaps = st.none() | st.tuples(st.sampled_from(["drift", "loss"]), st.sampled_from(list(ESTATE)[1:]))


def estate(left_out, changes):
    found = {name: obj for name, obj in ESTATE.items() if not {name, NEEDS.get(name)} & left_out}
    for name, edit in changes:
        if name in found:
            found[name] = merged(found[name], {"spec": edit})
    return found


def ref_of(name):
    return Ref(ESTATE[name]["kind"], "default", name)


def build(rig, objects):
    for ref in [rig.apply(obj) for obj in objects.values()]:
        rig.wait(ref)
    rig.run(40)


@settings(max_examples=40, phases=[Phase.generate])
@given(members, members, edits, edits, mishaps)
def test_applying_does_what_was_planned(registry, missing, still_missing, earlier, later, mishap):
    with capture_logs(), Rig(registry, sync_period=3600) as rig:
        build(rig, made := estate(missing, earlier))
        if mishap and rig.cloud.resource(arm_id := IDS[mishap[1]]):
            if mishap[0] == "loss":
                rig.cloud.remove(arm_id)
            elif mishap[1] != "web":
                rig.cloud.edit(arm_id, {"tags": {"team": "intruder"}})
            rig.clock.time += 1
        wanted = estate(missing & still_missing, earlier + later)
        before = {name: rig.cloud.incarnation(IDS[name]) for name in wanted}
        puts = {name: len(rig.cloud.writes(IDS[name])) for name in wanted}

        plan = plan_on(rig, *wanted.values())
        tokens = {change.ref.name: change.token for change in plan.changes if change.token}
        for name, obj in wanted.items():
            approval = {"asyncops.io/approve-recreate": tokens[name]} if name in tokens else {}
            rig.apply(merged(obj, {"metadata": {"annotations": approval}}))
        rig.sweep()
        rig.run(400)

        for name, action in actions(plan).items():
            event(action)
            now, written = rig.cloud.incarnation(IDS[name]), len(rig.cloud.writes(IDS[name])) > puts[name]
            if rig.reason(ref_of(name)) != "Succeeded":
                done = "blocked"
                assert now == before[name]
            elif before[name] is None:
                # For one that was lost, it is the plan's word for an approval or a parent's recreation.
                done = "recreate" if action == "recreate" and name in made else "create"
            else:
                done = "recreate" if now != before[name] else "update" if written else "none"
            assert action == done, (name, rig.condition(ref_of(name)), plan)
        assert actions(plan).keys() == wanted.keys()


@settings(max_examples=20)
@given(
    st.sets(st.sampled_from(list(ESTATE)), min_size=1) | st.just(set(ESTATE)),
    st.dictionaries(
        st.sampled_from(list(ESTATE)), st.sampled_from(["Detach", "Protect", "Cascade"]), max_size=2
    ),
)
def test_deleting_does_what_was_planned(registry, doomed, policies):
    with capture_logs(), Rig(registry, sync_period=3600) as rig:
        objects = estate(set(), [(name, {"policy": {"deletion": how}}) for name, how in policies.items()])
        build(rig, objects)
        plan = plan_on(rig, *(objects[name] for name in sorted(doomed)), delete=True)
        for name in sorted(doomed):
            rig.delete(ref_of(name))
        rig.run(600)

        def done(name):
            deleted = any(call.method == "DELETE" and call.path == IDS[name] for call in rig.cloud.log)
            return "blocked" if rig.get(ref_of(name)) else "delete" if deleted else "none"

        assert actions(plan) == {name: done(name) for name in doomed}
