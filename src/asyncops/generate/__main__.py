"""`python -m asyncops.generate`, in a checkout: rewrites the schemas, `crds/` and `docs/kinds.md`."""

import sys
from pathlib import Path

from asyncops import crds
from asyncops.clients.catalogue import CLIENTS
from asyncops.clients.registry import Registry
from asyncops.generate import builtin, reference
from asyncops.generate.sdk import GenerateError

ROOT = Path(__file__).parents[3]


def derived() -> dict[Path, str]:
    """The files that follow from the clients and their schemas."""
    definitions = crds.definitions(Registry(CLIENTS))
    files = {ROOT / "crds" / crds.file_name(item): crds.to_yaml(item) for item in definitions}
    return {**files, ROOT / "docs" / "kinds.md": reference.render(CLIENTS)}


def _write(files: dict[Path, str]) -> None:
    for path, text in files.items():
        if not path.exists() or path.read_text(encoding="utf-8") != text:
            path.parent.mkdir(exist_ok=True)
            path.write_text(text, encoding="utf-8")
            print(f"wrote {path.relative_to(ROOT)}")


def main() -> None:
    if not (ROOT / "crds").is_dir():
        sys.exit("error: this rewrites a checkout of asyncops; for a plugin, use `asyncops generate`")
    try:
        _write(builtin.schemas())
    except GenerateError as error:
        sys.exit(f"error: {error}")
    _write(derived())


if __name__ == "__main__":
    main()
