"""The commands that get a real model, or another optional part, onto this machine."""

from typing import Annotated, Literal

import typer

from labkit.cli.errors import explained, fail, say

app = typer.Typer()


@app.command()
def model(
    name: Annotated[
        str,
        typer.Argument(
            metavar="[NAME]",
            help="small (the default), large, a .gguf file, or OWNER/REPOSITORY/FILE.gguf.",
        ),
    ] = "",
) -> None:
    """Download and prepare a real open model, for LABKIT_MODE=local. It needs no key or account."""
    from labkit._support.files import write_whole
    from labkit.local.catalog import DEFAULT, models_folder, offer_named
    from labkit.local.chat import ChatModel
    from labkit.local.install import install
    from labkit.local.sharing import SharedRuntime
    from labkit.mock.conversation import Message, Prompt
    from labkit.mock.rules.refusal import Refusal

    name = name or DEFAULT
    with explained():
        file = install(name, say)
        try:
            ChatModel(SharedRuntime(file), file.stem, "")(
                Prompt([Message("user", "Hello")], max_tokens=1)
            )
        except Refusal as refusal:
            fail(str(refusal.details["reason"]))
        write_whole(models_folder() / "chosen.txt", name if offer_named(name) else str(file))
    say(f"{file.stem} is ready, and works offline. It is in {file}.")
    say(
        'To use it, put LABKIT_MODE=local in your .env file, or start a notebook with labkit.setup("local").'
    )


@app.command("install")
def install_part(part: Literal["frameworks"]) -> None:
    """Install an optional part: `frameworks`, for lesson 22."""
    from labkit._support.extras import install_extra

    with explained():
        install_extra(part, say)
    typer.echo("It is installed. Restart the kernel of any open notebook.")
