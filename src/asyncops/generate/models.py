"""Reads the model classes of an SDK package, in either of its styles, into one form."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

_EVERYWHERE = frozenset({"read", "create", "update"})
_SCALARS = {
    **dict.fromkeys(("str", "datetime", "date", "time", "timedelta", "bytes", "bytearray"), "string"),
    **dict.fromkeys(("iso-8601", "rfc-1123", "duration", "base64"), "string"),
    **dict.fromkeys(("int", "long", "unix-time"), "integer"),
    **dict.fromkeys(("float", "Decimal", "decimal"), "number"),
    "bool": "boolean",
}


@dataclass(frozen=True, slots=True)
class Type:
    shape: str
    """A JSON scalar's name, `list`, `map`, `model` or `any`."""
    model: str = ""
    item: Type | None = None
    values: tuple[Any, ...] = ()


@dataclass(frozen=True, slots=True)
class Field:
    keys: tuple[str, ...]
    """Its place in the JSON. The older style flattens `properties.x`; `("",)` stands for any other key."""
    type: Type
    visibility: frozenset[str]


class Models:
    def __init__(self, folder: Path) -> None:
        self._sources: dict[str, str] = {}
        self._subclasses: dict[str, list[str]] = defaultdict(list)
        self._trees: dict[str, ast.ClassDef] = {}
        for file in sorted(folder.glob("models/_*.py")):
            if "models" not in file.stem and "enums" not in file.stem:
                continue
            for source in re.split(r"\n(?=class )", file.read_text(encoding="utf-8"))[1:]:
                if head := re.match(r"class (\w+)\((?:\s|#.*)*(\w+)", source):
                    self._sources[head[1]] = source
                    self._subclasses[head[2]].append(head[1])

    def fields(self, name: str) -> list[Field]:
        """With the inherited ones, and those of every variant where a discriminator picks among them."""
        return [*self._inherited(name), *self._variants(name)]

    def _tree(self, name: str) -> ast.ClassDef:
        if name not in self._trees:
            tree = ast.parse(self._sources[name]).body[0]
            assert isinstance(tree, ast.ClassDef)
            self._trees[name] = tree
        return self._trees[name]

    def _inherited(self, name: str) -> list[Field]:
        bases = [ast.unparse(base) for base in self._tree(name).bases]
        above = [field for base in bases if base in self._sources for field in self._inherited(base)]
        return list({field.keys: field for field in (*above, *self._own(name))}.values())

    def _variants(self, name: str) -> Iterator[Field]:
        if "__mapping__" in self._sources[name] or "_subtype_map" in self._sources[name]:
            for subclass in self._subclasses[name]:
                yield from self._own(subclass)
                yield from self._variants(subclass)

    def _own(self, name: str) -> Iterator[Field]:
        tree = self._tree(name)
        return self._older(tree) if "_attribute_map" in self._sources[name] else self._newer(tree)

    def _newer(self, tree: ast.ClassDef) -> Iterator[Field]:
        """`name: Annotation = rest_field(name="key", visibility=[...])`"""
        for line in tree.body:
            match line:
                case ast.AnnAssign(
                    target=ast.Name(id=attribute),
                    value=ast.Call(func=ast.Name(id="rest_field" | "rest_discriminator"), keywords=keywords),
                ):
                    given = {keyword.arg: keyword.value for keyword in keywords}
                    key = ast.literal_eval(given["name"]) if "name" in given else attribute
                    seen = ast.literal_eval(given["visibility"]) if "visibility" in given else _EVERYWHERE
                    yield Field((key,), self._annotated(line.annotation), frozenset(seen))

    def _older(self, tree: ast.ClassDef) -> Iterator[Field]:
        """`_attribute_map` and `_validation`. Only the constructor's annotations name the enums."""
        tables: dict[str, Any] = {}
        annotations: dict[str, ast.expr] = {}
        for line in tree.body:
            match line:
                case ast.Assign(targets=[ast.Name(id="_attribute_map" | "_validation" as table)]):
                    tables[table] = ast.literal_eval(line.value)
                case ast.FunctionDef(name="__init__"):
                    annotations = {a.arg: a.annotation for a in line.args.kwonlyargs if a.annotation}
        for attribute, entry in tables.get("_attribute_map", {}).items():
            keys = tuple(key.replace("\\.", ".") for key in re.split(r"(?<!\\)\.", entry["key"]))
            spelt = self._spelt(entry["type"])
            if attribute in annotations and entry["type"] in ("str", "[str]"):
                annotated = self._annotated(annotations[attribute])
                spelt = annotated if annotated.shape == spelt.shape else spelt
            read_only = tables.get("_validation", {}).get(attribute, {}).get("readonly")
            yield Field(keys, spelt, frozenset({"read"}) if read_only else _EVERYWHERE)

    def _spelt(self, text: str) -> Type:
        if text[0] in "[{":
            return Type("list" if text[0] == "[" else "map", item=self._spelt(text[1:-1]))
        return self._named(text)

    def _annotated(self, node: ast.expr) -> Type:
        match node:
            case ast.Constant(value=str(text)):
                return self._annotated(ast.parse(text, mode="eval").body)
            case ast.Name(id=name) | ast.Attribute(attr=name):
                return self._named(name)
            case ast.Subscript(value=ast.Name(id=name) | ast.Attribute(attr=name), slice=inner):
                return self._generic(name.lower(), inner.elts if isinstance(inner, ast.Tuple) else [inner])
        return Type("any")

    def _generic(self, name: str, arguments: list[ast.expr]) -> Type:
        if name == "literal":
            first = arguments[0]
            return self._named(type(first.value).__name__ if isinstance(first, ast.Constant) else "str")
        types = [self._annotated(argument) for argument in arguments]
        if name in ("list", "dict"):
            return Type("list" if name == "list" else "map", item=types[-1])
        if name in ("optional", "union") and len({(t.shape, t.model, t.item) for t in types}) == 1:
            return max(types, key=lambda option: len(option.values))
        return Type("any")

    def _named(self, name: str) -> Type:
        if name not in self._sources:
            return Type(_SCALARS.get(name, "any"))
        tree = self._tree(name)
        if "Enum" not in map(ast.unparse, tree.bases):
            return Type("model", model=name)
        values = [ast.literal_eval(line.value) for line in tree.body if isinstance(line, ast.Assign)]
        return Type(_SCALARS.get(ast.unparse(tree.bases[0]), "any"), values=tuple(dict.fromkeys(values)))


@cache
def read(folder: Path) -> Models:
    return Models(folder)
