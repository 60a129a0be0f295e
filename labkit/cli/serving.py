"""The commands that serve the mock and the capstone."""

import inspect
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from labkit.cli.errors import explained, fail

if TYPE_CHECKING:
    from labkit.mock import Call, Reply
    from labkit.mock.faults import Fault

app = typer.Typer()


@app.command()
def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8765,
    script: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A JSON or YAML list of the model's turns.")
    ] = None,
    fault: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME[:OPTIONS]", help="Such as rate_limit:times=2. Repeat it for more."
        ),
    ] = None,
) -> None:
    """Serve the mock on 127.0.0.1, to test an agent written in any framework."""
    from labkit import settings
    from labkit.local import local_model
    from labkit.mock import Mock
    from labkit.mock.server import serve

    turns, faults = _script(script) if script else None, [_fault(one) for one in fault or []]
    with explained():
        model = local_model() if turns is None and settings.mode() == "local" else None
    kind = (
        f"replies from {model.author},"
        if model
        else "scripted replies"
        if turns
        else "simulated replies"
    )
    try:
        serve(
            port, Mock(turns, faults=faults, max_requests=None, keep_log=False, model=model), kind
        )
    except OSError as error:
        fail(f"cannot listen on port {port}: {error.strerror}. Choose another with --port.")


@app.command(
    add_help_option=False,
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
)
def shop(context: typer.Context) -> None:
    """Serve lesson 18's shop, with its chat page. In your course folder, it is your own copy."""
    import sys
    from importlib import import_module

    from labkit.checking.course import shipped
    from labkit.learner.work_folder import notebook_settings, work_folder

    with explained():
        own = work_folder() / "notebooks"
    is_there = (own / "servers" / "shop_service" / "page").is_dir()
    sys.path.insert(0, str(own.resolve() if is_there else shipped() / "notebooks"))
    service = typer.Typer(add_completion=False, rich_markup_mode=None)
    service.command()(import_module("servers.shop_service.__main__").main)
    with notebook_settings():
        service(context.args, prog_name="labkit shop")


def _script(path: Path) -> list["Reply"]:
    from labkit.tool_files.document import ToolFileError, read_document

    try:
        written = read_document(path)
    except ToolFileError as error:
        fail(f"{path}: {error}.")
    if not (isinstance(written, list) and written):
        fail(f"{path}: a script is a list of turns, with one turn at least.")
    turns = []
    for number, turn in enumerate(written, start=1):
        try:
            turns.append(_turn(turn))
        except ValueError as error:
            fail(f"{path}, turn {number}: {error}")
    return turns


def _turn(written: Any) -> "Reply":
    from labkit.mock.conversation import Reply, Stop

    match written:
        case str():
            return Reply(written)
        case list():
            return Reply(calls=[_call(one) for one in written])
        case {"tool": _}:
            return Reply(calls=[_call(written)])
        case dict() if written.keys() <= {"text", "calls", "stop", "thinking"}:
            reply = Reply(**written)
            if reply.stop not in get_args(Stop):
                raise ValueError(f"`stop` must be one of {', '.join(get_args(Stop))}.")
            if (type(reply.text), type(reply.thinking), type(reply.calls)) == (str, str, list):
                reply.calls = [_call(one) for one in reply.calls]
                return reply
    raise ValueError(
        "a turn is text in quotes, a call, a list of calls, or a mapping with some of text, calls, "
        "stop and thinking."
    )


def _call(written: Any) -> "Call":
    from labkit.mock import Call

    match written:
        case {"tool": str(name), **rest} if not rest:
            return Call(name)
        case {"tool": str(name), "arguments": dict() | str() as arguments, **rest} if not rest:
            return Call(name, arguments)
    raise ValueError('a call is written {"tool": "get_order", "arguments": {"order_id": 7}}.')


def _fault(written: str) -> "Fault":
    from pydantic import ValidationError, validate_call

    from labkit.mock import faults

    functions = inspect.getmembers(faults, inspect.isfunction)
    known = {n: f for n, f in functions if n[0] != "_" and f.__module__ == faults.__name__}
    name, _, options = written.partition(":")
    if not (make := known.get(name.strip().replace("-", "_"))):
        fail(f"there is no fault {name!r}. Choose from {', '.join(known)}.")
    pairs = (one.partition("=") for one in options.split(",") if one.strip())
    given = {key.strip(): None if value.strip() == "always" else value for key, _, value in pairs}
    try:
        fault: Fault = validate_call(make)(**given)
    except ValidationError as error:
        takes = ", ".join(inspect.signature(make).parameters)
        fail(f"--fault {written}: {error.errors()[0]['msg']}. {name} takes {takes}, as in times=2.")
    return fault
