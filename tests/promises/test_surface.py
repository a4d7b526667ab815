"""What was written against a release keeps working."""

import pytest

from tests.promises.surface import FIXTURE, surface

RELEASED = set(FIXTURE.read_text().splitlines())


@pytest.fixture(scope="module")
def current():
    return surface()


def test_nothing_public_was_removed_renamed_or_retyped(current):
    assert {line for line in RELEASED - current if " requires " not in line} == set()


def test_no_field_that_exists_has_become_required(current):
    for line in current - RELEASED:
        path, _, name = line.partition(" requires ")
        assert not (name and any(old.startswith(f"{path}.") for old in RELEASED)), line


def test_everything_public_is_listed(current):
    assert current - RELEASED == set(), (
        "run `python -m tests.promises.surface`, if this is meant to be public"
    )
