"""The command that scores an agent on a file of cases."""

import json
import runpy
import sys
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from labkit.cli.errors import fail, plain

if TYPE_CHECKING:
    from labkit.agent import Agent
    from labkit.evals import Report

app = typer.Typer()

Api = Literal["messages", "responses", "chat", "generate-content", "interactions"]
MISSES_SHOWN = 10
CANNOT_RUN = 2  # The exit code, so that CI can tell a broken eval from a low score.


@app.command("eval")
def evaluate_cases(
    cases: Annotated[Path, typer.Argument(help="A .jsonl or .csv file.")],
    tools: Annotated[
        str, typer.Option(metavar="FILE.py:NAME", help="Tools or an Agent. Default: the shop's.")
    ] = "",
    api: Annotated[Api | None, typer.Option(help="The wire format. Default: messages.")] = None,
    model: Annotated[str | None, typer.Option(help="Default: the course's own.")] = None,
    repeats: Annotated[int, typer.Option(min=1, max=100, help="Tries at each case.")] = 1,
    min_exact: Annotated[
        float, typer.Option(min=0, max=1, help="Exit with 1 below this rate, such as 0.8.")
    ] = 0,
    run_writes: Annotated[
        bool, typer.Option("--run-writes", help="Also run tools that are not read_only.")
    ] = False,
    report: Annotated[Path | None, typer.Option(help="Write an HTML report here.")] = None,
    traces: Annotated[Path | None, typer.Option(help="Write OpenTelemetry spans here.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print every trial as JSON.")] = False,
) -> None:
    """Score the choice of tools and arguments on a file of cases."""
    from rich.console import Console
    from rich.progress import Progress

    from labkit._support.files import InputError, write_whole
    from labkit.evals import evaluate, read_cases
    from labkit.mock import Runaway
    from labkit.settings import SettingError

    written = [path.resolve() for path in (report, traces) if path]
    if {cases.resolve(), Path(tools.rpartition(":")[0]).resolve()} & set(written):
        fail("--report and --traces must not overwrite the cases or the tools.", CANNOT_RUN)
    console = Console(stderr=True)
    try:
        with ExitStack() as stack:
            stack.enter_context(redirect_stdout(sys.stderr))  # What a tool prints is no result.
            found = read_cases(cases)
            agent, source = _agent(tools, api, model)
            typer.echo(source, err=True)
            if traces:
                agent = _traced(agent, traces, stack)
            bar = Progress(console=console, transient=True, disable=not console.is_terminal)
            task = stack.enter_context(bar).add_task("Evaluating", total=len(found) * repeats)
            scores = evaluate(
                agent,
                found,
                repeats=repeats,
                run_writes=run_writes,
                on_trial=lambda _: bar.advance(task),
            )
        typer.echo(json.dumps(scores.as_json(), indent=1) if as_json else _summary(scores))
        if report:
            write_whole(report, scores.page(source))
    except (InputError, SettingError, OSError) as error:
        fail(str(error), CANNOT_RUN)
    except Runaway:
        fail("your agent's mock ran out of requests. Use Mock(max_requests=None).", CANNOT_RUN)
    if scores.rate("error") == 1:
        fail(f"no case ran to its end. {plain(scores.trials[0].error)}", CANNOT_RUN)
    if not scores.rate() >= min_exact:
        fail(f"the exact rate, {scores.rate():.1%}, is below {min_exact:.1%}.")


def _agent(tools: str, api: Api | None, model: str | None) -> tuple["Agent", str]:
    """The agent to score, and a sentence that says who will answer."""
    from labkit import clients, providers, settings
    from labkit._support.files import InputError
    from labkit.agent import Agent
    from labkit.local import local_model
    from labkit.mock import Mock
    from labkit.world import Shop, shop_tools

    found = _load(tools) if tools else shop_tools(Shop(), customer_id=1)
    mode = settings.mode()
    if isinstance(found, Agent):
        if api or model:
            raise InputError(f"{tools} is an Agent with its own model. Drop --api and --model.")
        return found, f"The agent {tools} answers, through its own client. LABKIT_MODE is {mode}."
    formats: dict[str, tuple[Any, Any]] = {
        "messages": (providers.Messages, clients.anthropic_client),
        "responses": (providers.Responses, clients.openai_client),
        "chat": (providers.ChatCompletions, clients.openai_client),
        "generate-content": (providers.GenerateContent, clients.gemini_client),
        "interactions": (providers.Interactions, clients.gemini_client),
    }
    adapter, client = formats[api or "messages"]
    real = local_model() if mode == "local" else None
    mock = Mock(max_requests=None, keep_log=False, model=real) if real or mode == "mock" else None
    try:
        agent = Agent(adapter(client(mock), model), found)
    except (TypeError, ValueError) as error:
        raise InputError(f"{tools} must be a list of tools, or an Agent. {error}") from None
    if real:
        return agent, f"Local mode: this scores {real.author}."
    if mock:
        return agent, "Mock mode: this scores the simulator, and says nothing of a real model."
    return agent, f"{mode.capitalize()} mode, through the {adapter.__name__} adapter."


def _load(target: str) -> Any:
    from labkit._support.files import InputError

    file, _, name = target.rpartition(":")
    if not (name.isidentifier() and Path(file).is_file()):
        raise InputError(f"--tools takes a file and a name in it, like tools.py:TOOLS: {target}")
    sys.path.insert(0, str(Path(file).resolve().parent))  # As when Python runs the file itself.
    try:
        names = runpy.run_path(file)
    except Exception as error:
        raise InputError(f"{file} failed to load: {type(error).__name__}: {error}") from None
    if name not in names:
        raise InputError(f"{file} does not define {name}.")
    return names[name]


def _traced(agent: "Agent", path: Path, stack: ExitStack) -> "Agent":
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor

    from labkit.telemetry import TracedAgent

    path.parent.mkdir(parents=True, exist_ok=True)
    file = stack.enter_context(path.open("w", encoding="utf-8"))
    exporter = ConsoleSpanExporter(out=file, formatter=lambda span: f"{span.to_json(None)}\n")
    provider = TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    return TracedAgent(agent, provider.get_tracer("labkit"))


def _summary(scores: "Report") -> str:
    from labkit.evals.report import sides

    lines = []
    for trial in scores.misses[:MISSES_SHOWN]:
        wanted, made = sides(trial)
        lines += [f"{trial.case.id}, {trial.verdict}: {trial.case.prompt[:200]}"]
        lines += [f"  expected  {wanted}", f"  got       {trial.error or made}"]
    if (more := len(scores.misses) - MISSES_SHOWN) > 0:
        lines.append(f"And {more} more. --report and --json list them all.")
    return "\n".join(map(plain, [*lines, "", *repr(scores).splitlines()])).strip()
