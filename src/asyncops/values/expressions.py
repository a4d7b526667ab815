"""JMESPath inside strings: `$(...)` in a manifest, `$[...]` in a Blueprint."""

from __future__ import annotations

import base64
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from urllib.parse import quote

import jmespath
import orjson
from jmespath import exceptions, functions, visitor

from asyncops.api.errors import InvalidSpec
from asyncops.api.names import Json

MAX_LENGTH = 2048
MAX_RESULT = 2**20  # The size is roughly in bytes of JSON, and the limit is that of a Secret.
MAX_WORK = 4 * MAX_RESULT
OMIT: Any = object()
"""What an evaluator returns to leave the whole field out."""

_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`(?:[^`\\]|\\.)*`|[][()]""", re.DOTALL)
# In these nodes only the first child reads the names in scope; the others read its result.
_CHAINS = ("subexpression", "index_expression", "pipe", "projection", "value_projection", "filter_projection")
_BUILDERS = ("multi_select_list", "multi_select_dict", "function_expression", "projection", "flatten")

UNKNOWN = "(known after apply)"
"""In a plan, it stands for a value that cannot be foreseen."""


@dataclass(frozen=True, slots=True, eq=False)
class Expression:
    text: str
    """As written, with its brackets."""
    tree: Json
    names: frozenset[str]
    """The names in scope that it reads."""
    fields: frozenset[str]
    """Every field that it mentions, at any depth."""

    def evaluate(self, scope: Mapping[str, Any]) -> Any:
        """None where a value is not there. No error quotes a value, which may be a secret."""
        try:
            return _Interpreter().visit(self.tree, {name: scope.get(name) for name in self.names})
        except exceptions.JMESPathTypeError as error:
            if error.current_value is None:
                return None
            cause = f"{error.function_name}() takes {' or '.join(error.expected_types)}"
        except _TooLarge:
            cause = f"its result, or a step on the way, is larger than {MAX_RESULT // 2**20} MiB"
        except (exceptions.UnknownFunctionError, exceptions.ArityError) as error:
            cause = str(error)
        except (ValueError, TypeError, OverflowError, RecursionError) as error:
            cause = f"it cannot be evaluated ({type(error).__name__})"
        raise InvalidSpec(f"{self.text}: {cause}.")


@lru_cache(maxsize=1024)
def scan(text: str, brackets: str = "()") -> tuple[str | Expression, ...]:
    """Split a string into literal text and expressions. `$$(` is a literal `$(`."""
    opener = "$" + brackets[0]
    parts: list[str | Expression] = []
    position = 0
    while (start := text.find(opener, position)) >= 0:
        if start > position and text[start - 1] == "$":
            parts.append(text[position : start - 1] + opener)
            position = start + 2
            continue
        end = _closing(text, start, brackets)
        parts += [text[position:start], _compile(text[start:end])]
        position = end
    return tuple(part for part in (*parts, text[position:]) if part != "")


def expressions_in(value: Any, brackets: str = "()") -> Iterator[Expression]:
    if isinstance(value, str) and "$" in value:
        yield from (part for part in scan(value, brackets) if isinstance(part, Expression))
    elif isinstance(value, dict | list):
        for inner in (*value, *value.values()) if isinstance(value, dict) else value:
            yield from expressions_in(inner, brackets)


def expand(value: Any, evaluate: Callable[[Expression], Any], brackets: str = "()") -> Any:
    """A copy with each expression replaced. What was brought in is never expanded again."""
    budget = 2 * MAX_RESULT

    def bring(expression: Expression) -> Any:
        nonlocal budget
        result = evaluate(expression)
        budget -= _size(result)
        if budget < 0:
            raise InvalidSpec(f"{expression.text}: the expressions together give more than 2 MiB.")
        return result

    def walk(node: Any) -> Any:
        if isinstance(node, dict):
            pairs = ((walk(key), walk(inner)) for key, inner in node.items())
            return {as_text(key): inner for key, inner in pairs if key is not OMIT and inner is not OMIT}
        if isinstance(node, list):
            return [inner for inner in map(walk, node) if inner is not OMIT]
        if not isinstance(node, str) or "$" not in node:
            return node
        parts = [part if isinstance(part, str) else bring(part) for part in scan(node, brackets)]
        if len(parts) == 1:
            return parts[0]
        return OMIT if any(part is OMIT for part in parts) else "".join(map(as_text, parts))

    return walk(value)


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else orjson.dumps(value).decode()


def _closing(text: str, start: int, brackets: str) -> int:
    depth = 0
    for token in _TOKEN.finditer(text, start + 1, start + MAX_LENGTH):
        depth += {brackets[0]: 1, brackets[1]: -1}.get(token[0], 0)
        if depth == 0:
            return token.end()
    raise InvalidSpec(
        f"An expression has no closing {brackets[1]} within {MAX_LENGTH} characters. "
        f"For a literal ${brackets[0]}, write $${brackets[0]}.",
        text=text,
    )


def _compile(text: str) -> Expression:
    try:
        tree: Json = dict(jmespath.compile(text[2:-1]).parsed)
        names = frozenset(_names(tree))
        fields = frozenset(_fields(tree))
    except (ValueError, RecursionError):
        raise InvalidSpec(
            f"{text[:200]} is not JMESPath. Put a key that has a hyphen in double quotes. "
            f"For a literal {text[:2]}, write ${text[:2]}.",
            text=text,
        ) from None
    if "@" in names:
        raise InvalidSpec(f"{text[:200]} must start from a name, not from @ or *.", text=text)
    return Expression(text, tree, names, fields)


def _names(node: Json) -> Iterator[str]:
    if node["type"] == "field":
        yield node["value"]
    elif node["type"] in ("current", "identity"):
        yield "@"
    elif node["type"] not in ("expref", "slice"):
        for child in node["children"][: 1 if node["type"] in _CHAINS else None]:
            yield from _names(child)


def _fields(node: Any) -> Iterator[str]:
    if isinstance(node, dict):
        if node["type"] == "field":
            yield node["value"]
        for child in node["children"]:
            yield from _fields(child)


def _size(value: Any) -> int:
    """Stops counting past the limit: a short expression can nest one list in itself a billion times."""
    size, pending = 0, [value]
    while pending and size <= MAX_RESULT:
        node = pending.pop()
        size += 4 + (len(node) if isinstance(node, str | list | dict) else 0)
        if isinstance(node, dict):
            pending += [*node, *node.values()]
        elif isinstance(node, list):
            pending += node
    return size


class _TooLarge(Exception):
    pass


class _Functions(functions.Functions):
    @functions.signature({"types": ["string"]})
    def _func_urlencode(self, text: str) -> str:
        return quote(text, safe="", errors="surrogateescape")

    @functions.signature({"types": ["string"]})
    def _func_base64(self, text: str) -> str:
        return base64.b64encode(text.encode(errors="surrogateescape")).decode()

    @functions.signature({"types": ["string"]}, {"types": ["array-string"]})
    def _func_join(self, separator: str, texts: list[str]) -> str:
        if len(separator) * len(texts) > MAX_RESULT:
            raise _TooLarge
        return separator.join(texts)


_OPTIONS = jmespath.Options(custom_functions=_Functions())


class _Interpreter(visitor.TreeInterpreter):
    def __init__(self) -> None:
        super().__init__(_OPTIONS)
        self._work = 0

    def visit(self, node: Any, *args: Any, **options: Any) -> Any:
        result = super().visit(node, *args, **options)
        size = _size(result) if node["type"] in _BUILDERS else 0
        self._work += 16 + size
        if size > MAX_RESULT or self._work > MAX_WORK:
            raise _TooLarge
        return result
