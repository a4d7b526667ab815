"""`asyncops run`: the operator."""

import inspect
from typing import Annotated

import typer

from asyncops.settings import SettingError, Settings


def run(**flags: str | None) -> None:
    """Run the operator, on the cluster that KUBECONFIG names or the pod is in."""
    from asyncops.operator.process import serve

    try:
        code = serve(Settings.load(flags))
    except SettingError as error:
        typer.echo(f"asyncops: {error}", err=True)
        code = 2
    raise typer.Exit(code)


# One flag for each setting, so that the two cannot differ.
run.__annotations__ = {
    name: Annotated[str | None, typer.Option(help=f"{field.description} ({field.alias})", metavar="VALUE")]
    for name, field in Settings.model_fields.items()
    if field.description
}
run.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
    [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in run.__annotations__.items()
    ]
)
