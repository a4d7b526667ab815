"""`asyncops crds`."""

from pathlib import Path
from typing import Annotated

import typer


def crds(
    into: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", file_okay=False, help="Write one file for each kind here."),
    ] = None,
    kind: Annotated[list[str] | None, typer.Option(help="Only this kind. May be repeated.")] = None,
) -> None:
    """Print the CustomResourceDefinition of every installed kind, those of plugins too."""
    from asyncops.clients.registry import Registry
    from asyncops.crds import definitions, file_name, to_yaml

    registry = Registry.installed()
    found = {definition["spec"]["names"]["kind"].lower(): definition for definition in definitions(registry)}
    for plugin, reason in registry.failures.items():
        typer.echo(f"warning: left out {plugin}: {reason}", err=True)
    if unknown := [name for name in kind or () if name.lower() not in found]:
        typer.echo(f"asyncops: no installed kind is named {', '.join(unknown)}", err=True)
        raise typer.Exit(1)
    chosen = [found[name] for name in dict.fromkeys(map(str.lower, kind or found))]
    if into is None:
        typer.echo("---\n".join(map(to_yaml, chosen)), nl=False)
        return
    try:
        into.mkdir(parents=True, exist_ok=True)
        for definition in chosen:
            (into / file_name(definition)).write_text(to_yaml(definition), encoding="utf-8")
    except OSError as error:
        typer.echo(f"asyncops: cannot write to {into}: {error.strerror}", err=True)
        raise typer.Exit(1) from error
    typer.echo(f"Wrote {len(chosen)} CRD{'s' * (len(chosen) != 1)} to {into}", err=True)
