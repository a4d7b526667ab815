"""The frozen values that go into a client, and the facts that come out."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from asyncops.armid import ArmId
from asyncops.names import Json


@dataclass(frozen=True, slots=True)
class Target:
    """The resource that a call is about."""

    id: ArmId
    api_version: str
    owner_tag: str = ""
    """The value of the `asyncops-owner` tag that marks a resource as this object's."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """The manifest's `spec.options`."""
    location: str | None = None
    """Where the resource was last seen, if it was."""


@dataclass(frozen=True, slots=True)
class Reply:
    """A 2xx answer from ARM. Header names are in lower case."""

    status: int
    headers: Mapping[str, str]
    body: Any


class Presence(StrEnum):
    ABSENT = "absent"
    OK = "ok"
    BUSY = "busy"
    GOING = "going"
    BROKEN = "broken"


@dataclass(frozen=True, slots=True)
class Observation:
    """What one GET showed."""

    presence: Presence
    body: Json = field(default_factory=dict)
    etag: str | None = None


class Advice(StrEnum):
    """What an error says about trying again."""

    BUSY = "busy"
    """Refused for now, and certainly not done: throttled, or another operation runs."""
    RETRY = "retry"
    """A passing fault. A write may have happened all the same."""
    WAIT = "wait"
    """Something else must change first."""
    TERMINAL = "terminal"
    """The manifest must change."""


class ArmError(Exception):
    """Azure refused a call, an operation failed, or no answer came (status 0)."""

    def __init__(
        self,
        code: str,
        message: str,
        advice: Advice = Advice.WAIT,
        *,
        status: int = 0,
        request_id: str = "",
        retry_after: float | None = None,
    ) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code
        self.message = message
        self.advice = advice
        self.status = status
        self.request_id = request_id
        self.retry_after = retry_after


class NotYet(Exception):
    """Raised by a hook that must be called again later. The message says what it waits for."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class InvalidSpec(Exception):
    """The manifest cannot work as written. The message names the field and what to do."""
