"""Shorthand for tests on the rig."""


def ready(rig, obj):
    ref = rig.apply(obj)
    rig.wait(ref)
    return ref
