import pytest

from asyncops.local.azure import Habits, Style
from tests.support.manifests import WIDGET_TYPE, group


@pytest.fixture
def shop(rig):
    """A group that is Ready. Widgets are slow to delete, and their GET says only 200 or 404."""
    rig.cloud.habits[WIDGET_TYPE.lower()] = Habits(
        create=Style.ASYNC_OPERATION,
        update=Style.ASYNC_OPERATION,
        delete=Style.LOCATION,
        shows_state=False,
        immutable=("properties.colour",),
    )
    ref = rig.apply(group())
    rig.wait(ref)
    return ref
