"""The simulator, keeping the evidence that comes from Azure's side."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import orjson

from asyncops.api.names import ACTION_KIND, VAULT_SECRET_KIND
from asyncops.local.azure import Cloud, Response
from asyncops.values.bodies import dig
from benchmarks.soak.evidence import Holding, Regeneration, address
from benchmarks.soak.subject import Subject, Values


class WitnessedCloud(Cloud):
    """Notes what a resource holds whenever a request names it."""

    def __init__(self, subjects: Iterable[Subject], **settings: Any) -> None:
        super().__init__(**settings)
        self._subjects = {address(subject.id): subject for subject in subjects}
        self.holdings: dict[str, list[Holding]] = defaultdict(list)
        self.regenerations: list[Regeneration] = []
        self.read_output: Callable[[Subject], str | None] = lambda subject: None
        """It gives what the subject's Secret has now. The caller of a regeneration waits for it."""

    def handle(self, method: str, url: str, headers: Mapping[str, str], body: bytes = b"") -> Response:
        path = url.removeprefix(self.origin).partition("?")[0].lower()
        subject = self._subjects.get(address(path))
        if subject and path.endswith("/regeneratekey") and (keys := self.accepted(subject)):
            [name] = orjson.loads(body).values()
            published = filter(None, (self.read_output(subject), self.secret(subject.vault_output)))
            response = super().handle(method, url, headers, body)
            key = keys[name in ("key2", "secondary")]
            self.regenerations.append(Regeneration(self.log[-1], key, list(published)))
            return response
        response = super().handle(method, url, headers, body)
        if subject and subject.ref.kind == ACTION_KIND and response.status < 300:
            self._note(subject, subject.values_in({"query": self.log[-1].query}))
        elif subject and subject.is_resource and (values := self.settled(subject)):
            self._note(subject, values)
        return response

    def _note(self, subject: Subject, values: Values) -> None:
        self.holdings[subject.id.lower()].append(Holding(self.clock(), values))

    def values(self, subject: Subject) -> Values | None:
        body = self.resource(subject.id)
        if body is not None and subject.ref.kind == VAULT_SECRET_KIND:
            body = {"value": self.secret(subject.id)}
        return None if body is None else subject.values_in(body)

    def settled(self, subject: Subject) -> Values | None:
        """Its values, unless an operation is under way or a GET shows that the last one failed."""
        with self._now():
            failed = dig(self.resource(subject.id), "properties.provisioningState") == "Failed"
            return None if failed or self.busy(subject.id) else self.values(subject)

    def secret(self, id: str | None) -> str | None:
        versions = self.secret_versions(id) if id else []
        return versions[-1]["value"] if versions else None

    def accepted(self, subject: Subject) -> list[str]:
        """Its two keys, or its password."""
        with self._now():
            if (body := self.stored(subject.id)) is None:
                return []
            if subject.ref.kind == "PostgresServer":
                return [dig(body, "properties.administratorLoginPassword")]
            keys = self.keys(subject.id)
        if subject.ref.kind == "CosmosAccount":
            return [keys["primaryMasterKey"], keys["secondaryMasterKey"]]
        return [each["value"] for each in keys["keys"]]
