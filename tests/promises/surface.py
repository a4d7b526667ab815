"""The public surface, a fact to a line. `python -m tests.promises.surface` adds to the fixture."""

import dataclasses
import inspect
from enum import Enum
from pathlib import Path

import typer.main
import yaml

from asyncops import crds, names, plugin, testing
from asyncops.api.status import Reason, State
from asyncops.cli.main import app
from asyncops.clients.registry import Registry
from asyncops.settings import Settings

FIXTURE = Path(__file__).parent / "fixtures" / "surface.txt"
VALUES = Path(__file__).parents[2] / "charts" / "asyncops" / "values.yaml"


def _schema(schema, path):
    """Leaves only: a parent is implied. `requires` lines are the one thing that may not be added."""
    inner = {f"{path}.{name}": value for name, value in schema.get("properties", {}).items()}
    for key, mark in (("items", "[]"), ("additionalProperties", ".*")):
        if isinstance(schema.get(key), dict):
            inner[path + mark] = schema[key]
    if schema.get(crds.INT_OR_STRING):
        yield from (f"{path} integer", f"{path} expression")
    elif not inner:
        yield f"{path} {schema.get('type', 'any')}"
    yield from (f"{path} = {value}" for value in schema.get("enum", ()))
    yield from (f"{path} requires {name}" for name in schema.get("required", ()))
    for at, value in inner.items():
        yield from _schema(value, at)


def _values(values, path):
    for key, value in values.items():
        yield from _values(value, f"{path}.{key}") if isinstance(value, dict) and value else [f"{path}.{key}"]


def _python(module):
    for name in module.__all__:
        value, at = getattr(module, name), f"{module.__name__}.{name}"
        yield at
        if inspect.isclass(value) and issubclass(value, Enum):
            yield from (f"{at}.{member.name}" for member in value)
        elif inspect.isclass(value):
            yield from (
                f"{at}.{field.name}"
                for field in (dataclasses.fields(value) if dataclasses.is_dataclass(value) else ())
            )
            for method, function in inspect.getmembers(value, inspect.isfunction):
                if not method.startswith(("_", "test_")):
                    yield f"{at}.{method}({', '.join(inspect.signature(function).parameters)})"


def surface():
    registry = Registry.installed()
    lines = []
    for definition in crds.definitions(registry):
        kind, schema = (
            definition["spec"]["names"]["kind"],
            definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"],
        )
        lines += [f"{kind} is {definition['metadata']['name']}", *_schema(schema["properties"]["spec"], kind)]
    for name, client in registry.typed.items():
        lines += [f"{name} secrets.{secret}" for secret in client.kind.secrets]
    for name, command in typer.main.get_command(app).commands.items():
        lines += [f"asyncops {name} {flag}" for parameter in command.params for flag in parameter.opts]
    lines += [f"variable {field.alias}" for field in Settings.model_fields.values() if field.description]
    lines += [
        f"name {value}"
        for constant, value in vars(names).items()
        if constant.isupper() and isinstance(value, str) and value.startswith("asyncops")
    ]
    lines += [f"name {names.__name__}"]
    lines += [f"status {member}" for member in (*State, *Reason)]
    return {*lines, *_values(yaml.safe_load(VALUES.read_text()), "helm"), *_python(plugin), *_python(testing)}


if __name__ == "__main__":
    released = set(FIXTURE.read_text().splitlines()) if FIXTURE.exists() else set()
    FIXTURE.write_text("".join(f"{line}\n" for line in sorted(released | surface())))
