"""Finds an ARM type's PUT and GET in an installed `azure-mgmt-*` package.

The packages are machine-written and very regular, so they are read as text: nothing of them runs.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from importlib import metadata, util
from pathlib import Path

from asyncops.armid import GROUP_TYPE

_FUNCTION = re.compile(r"\n(?=(?:    )?def )")
_BUILDER = re.compile(r"def (build_\w+)\(")
_CALL = re.compile(r"= (build_\w+)\(")
_URL = re.compile(r'_url = [^"]*(?:"template_url",\s*)?"(/[^"]*)"')
_METHOD = re.compile(r'HttpRequest\(\s*method="(\w+)"')
_VERSION = re.compile(r'"api[-_]version",[^"]*"(\d{4}-\d\d-\d\d[^"]*)"')


class GenerateError(Exception):
    """The package cannot describe the type. The message says what to try."""


@dataclass(frozen=True, slots=True)
class Call:
    method: str
    url: str
    arm_type: str
    api_version: str
    model: str
    """The class of the body that a PUT sends, or that a GET returns."""


@dataclass(frozen=True, slots=True)
class Found:
    folder: Path
    """The package, or its subpackage for one API version."""
    source: str
    put: Call
    get: Call | None


def find(module: str, arm_type: str, api_version: str | None = None) -> Found:
    """Without `api_version`, the newest stable version that the package has for the type."""
    root = _folder(module)
    folders = sorted(root.glob("v20*"), key=lambda f: ("preview" not in f.name, f.name), reverse=True)
    seen: set[str] = set()
    versions: set[str] = set()
    for folder in folders or [root]:
        seen |= {call.arm_type for call in calls(folder) if call.method == "PUT" and call.arm_type}
        ours = [call for call in calls(folder) if call.arm_type.lower() == arm_type.lower()]
        versions |= {call.api_version for call in ours if call.method == "PUT"}
        for put in ours:
            if put.method == "PUT" and api_version in (None, put.api_version):
                get = next((c for c in ours if c.method == "GET" and c.url.lower() == put.url.lower()), None)
                return Found(folder, _source(module), put, get)
    if versions:
        raise GenerateError(f"{module} has {arm_type} only at {', '.join(sorted(versions))}")
    raise GenerateError(f"{module} has no PUT for {arm_type}. Its nearest types: {_nearest(arm_type, seen)}")


@cache
def calls(folder: Path) -> tuple[Call, ...]:
    """Every PUT and GET whose body is a model."""
    configuration = folder / "_configuration.py"
    default = _VERSION.search(configuration.read_text(encoding="utf-8")) if configuration.exists() else None
    return tuple(
        call
        for file in sorted(folder.glob("operations/_*operations.py"))
        for call in _calls(file.read_text(encoding="utf-8"), default[1] if default else "")
    )


def _calls(text: str, default_version: str) -> Iterator[Call]:
    requests: dict[str, tuple[str, str, str]] = {}
    for function in _FUNCTION.split(text):
        if builder := _BUILDER.match(function):
            method, url, version = (pattern.search(function) for pattern in (_METHOD, _URL, _VERSION))
            if method and url and method[1] in ("PUT", "GET"):
                requests[builder[1]] = (method[1], url[1], version[1] if version else default_version)
        elif (used := _CALL.search(function)) and used[1] in requests:
            verb, path, api_version = requests[used[1]]
            if model := _sent(function) if verb == "PUT" else _returned(function):
                yield Call(verb, path, _type_of(path), api_version, model)


def _sent(function: str) -> str | None:
    if older := re.search(r'self\._serialize\.body\(\s*\w+,\s*"(\w+)"', function):
        return older[1]
    variable = re.search(r"json\.dumps\(\s*(\w+)", function)
    newer = variable and re.search(rf"\b{variable[1]}: [^:]*?_models\.(\w+)", function)
    return newer[1] if newer else None


def _returned(function: str) -> str | None:
    model = re.search(r"\) -> (?:Optional\[)?_models\.(\w+)", function)
    return model[1] if model else None


def _type_of(url: str) -> str:
    """Empty where the URL is not one resource's."""
    _, found, rest = url.rpartition("/providers/")
    if not found:
        return GROUP_TYPE if re.search(r"(?i)/resourcegroups/\{\w+\}$", url) else ""
    provider, *parts = rest.split("/")
    return "/".join([provider, *parts[::2]]) if parts and len(parts) % 2 == 0 else ""


def _folder(module: str) -> Path:
    if not re.fullmatch(r"azure\.mgmt(\.\w+)+", module):
        raise GenerateError(f"{module!r} is not the name of an SDK module, such as azure.mgmt.storage")
    try:
        spec = util.find_spec(module)
    except ModuleNotFoundError:
        spec = None
    if spec is None or not spec.submodule_search_locations:
        raise GenerateError(f"{module} is not installed: pip install {module.replace('.', '-')}")
    return Path(spec.submodule_search_locations[0])


def _source(module: str) -> str:
    """The distribution is named after the module, or after a package above it."""
    parts = module.split(".")
    for end in range(len(parts), 2, -1):
        name = "-".join(parts[:end])
        try:
            return f"{name} {metadata.version(name)}"
        except metadata.PackageNotFoundError:
            continue
    return module


def _nearest(arm_type: str, types: set[str]) -> str:
    return ", ".join(get_close_matches(arm_type, types, n=5, cutoff=0)) or "none"
