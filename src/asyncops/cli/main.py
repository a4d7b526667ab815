"""The list of commands. Each imports what it needs when it runs, so that all start quickly."""

import typer

from asyncops.cli.approve import approve
from asyncops.cli.convert.command import convert
from asyncops.cli.crds import crds
from asyncops.cli.dev import dev
from asyncops.cli.generate import generate
from asyncops.cli.importer.command import import_
from asyncops.cli.plan.command import PlanCommand, plan
from asyncops.cli.run import run
from asyncops.cli.status.command import status

app = typer.Typer(
    help="Create, change, repair and delete Azure resources from Kubernetes manifests.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

app.command(cls=PlanCommand)(plan)
app.command("import")(import_)
for command in (convert, status, approve, run, dev, crds, generate):
    app.command()(command)


@app.callback()
def _group() -> None:
    pass


def main() -> None:
    app(prog_name="asyncops")
