"""The `labkit` command. Each command imports what it needs itself, so that `--help` is quick."""

import io
import sys

import typer

from labkit.cli import authoring, evaluating, grading, learning, models, releasing, serving

app = typer.Typer(
    help="A hands-on course on LLM tool use. Start with: labkit lab",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # They can print local variables, keys among them.
)


@app.callback()
def _print_anything() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A pipe on Windows lacks most letters.


app.add_typer(learning.app)
app.add_typer(models.app)
app.add_typer(grading.app)
app.add_typer(releasing.app)
app.add_typer(authoring.app)
app.add_typer(serving.app)
app.add_typer(evaluating.app)
