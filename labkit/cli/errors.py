"""How a command gives up."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import typer


def fail(message: str, code: int = 1) -> NoReturn:
    typer.echo(f"labkit: {message}", err=True)
    raise typer.Exit(code)


def say(text: str) -> None:
    typer.echo(plain(text))


def plain(text: str) -> str:
    """Text from outside could otherwise steer a terminal."""
    return "".join(one if one.isprintable() else " " * one.isspace() for one in text)


@contextmanager
def explained() -> Iterator[None]:
    from labkit._support.files import InputError
    from labkit.checking.loader import ChecksError
    from labkit.checking.saved.notebook import NotebookError
    from labkit.checking.saved.process import GraderError
    from labkit.settings import SettingError

    try:
        yield
    except (InputError, ChecksError, GraderError, SettingError) as error:
        fail(str(error))
    except NotebookError as error:
        fail(f"one of the course's own notebooks cannot be used: {error}")
    except OSError as error:
        fail(f"cannot use {error.filename2 or error.filename or 'a file'}: {error.strerror}")
    except KeyboardInterrupt:
        typer.echo("\nlabkit: stopped. Run the same command to carry on.", err=True)
        os._exit(130)  # Without waiting for the notebooks under way. Their workers end with us.
