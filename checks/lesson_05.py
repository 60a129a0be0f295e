"""Checks and hints for 05_mcp. Every server here runs in memory."""

import json
from inspect import Parameter, Signature
from typing import Annotated, Any

from labkit.checking import Case, Lesson, expect, require
from labkit.checking.helpers import CITIES, connect, text_of, tool_use
from labkit.messages import Json

lesson = Lesson("05_mcp", imports=["anthropic", "jsonschema", "mcp", "mcp.server"])


@lesson.exercise(
    hints=[
        "Make the server, define two decorated functions inside yours, then return the server.",
        '`@server.resource("shop://policies/{topic}")` needs a function with a `topic` parameter.',
        "`@server.prompt()` takes its name and arguments from the function under it.",
    ],
    takeaway="Not everything is a tool: hosts choose resources, and users choose prompts.",
)
async def policy_server(
    answer: Any, policies: Json, read: str = "", fill: Json | None = None
) -> Any:
    async with connect(answer(policies)) as client:
        if read:
            return [part.text for part in (await client.read_resource(read)).contents]
        if fill:
            return [m.content.text for m in (await client.get_prompt("apology", fill)).messages]
        return [one.name for one in (await client.list_tools()).tools]


@policy_server.essential
def serves_each_policy(case: Case) -> None:
    """Each policy can be read at its URI, and none of this is a tool.

    A host asks for a resource by its address, so the address has to be exact.

    Hint: `@server.resource("shop://policies/{topic}")` serves them all, if its function has a
    parameter `topic`.
    """
    policies = {
        case.word(t): f" Ask about {t}\nin {case.choice(CITIES)}.\n" for t in ("returns-", "VAT_")
    }
    policies[f"{next(iter(policies))}-abroad"] = "Ask at the border."
    for topic, text in policies.items():
        uri = f"shop://policies/{topic}"
        expect(
            case.observe(f"policies={policies}; reading {uri}", policies=policies, read=uri), [text]
        )
    expect(case.observe("a request for the list of tools", policies=policies), [])


@policy_server.check
def fills_in_the_prompt(case: Case) -> None:
    """The prompt `apology` contains the name and the order id.

    A prompt is a template, and the user supplies the values.

    Hint: Put `@server.prompt()` on a function named `apology`, and return an f-string. Both
    parameters are `str`.
    """
    for prefix in ("", "A-"):
        fill = {"name": case.word("Guest "), "order_id": f"{prefix}{case.randint(1000, 9999)}"}
        text = " ".join(case.observe(f"the prompt apology, with {fill}", policies={}, fill=fill))
        has_both = all(value in text for value in fill.values())
        require(has_both, "text that contains both values", text)


@lesson.exercise(
    hints=[
        "`check_stock` in the lesson has every part. Define both tools inside your function.",
        "The docstring is the description, and the type hints make the schema.",
        "Raise the `ToolError` that this notebook imports. The text of other exceptions is withheld.",
    ],
    takeaway="A host knows your tools only by their listing, so say there what they do and risk.",
)
async def task_server(answer: Any, titles: list[list[Any]], calls: list[list[Any]]) -> Json:
    tasks = dict(map(tuple, titles))
    async with connect(answer(tasks)) as client:
        listed = (await client.list_tools()).tools
        results = [await client.call_tool(name, {"number": number}) for name, number in calls]
    return {
        "tools": {one.name: one for one in listed},
        "results": [
            {"text": " ".join(part.text for part in r.content), "is_error": r.is_error}
            for r in results
        ],
        "left": list(tasks),
    }


def some_tasks(case: Case) -> list[list[Any]]:
    return [[number, case.word("Count shelf ")] for number in case.sample(range(1, 99), 2)]


@task_server.essential
def gets_and_deletes(case: Case) -> None:
    """`get_task` gives the title, and `delete_task` removes just that task.

    These are the two jobs that the server is for.

    Hint: Define both tools inside `task_server`, so that they use the very dict that was passed in.
    """
    titles = some_tasks(case)
    (first, title), (second, _) = titles
    given = f"tasks={dict(titles)}; get_task({first}), then delete_task({second})"
    seen = case.observe(given, titles=titles, calls=[["get_task", first], ["delete_task", second]])
    expect(sorted(seen["tools"]), ["delete_task", "get_task"], "the tools")
    expect(seen["results"][0], {"text": title, "is_error": False}, "the result of get_task")
    expect(seen["results"][1]["is_error"], False, "is_error of delete_task")
    expect(seen["left"], [first], "the numbers left in `tasks`")


@task_server.check
def lists_them_honestly(case: Case) -> None:
    """Both tools have a description, an integer parameter and the right annotation.

    A host uses annotations to decide what may run without asking.

    Hint: The docstring is the description. Pass `annotations=ToolAnnotations(...)` to
    `@server.tool`.
    """
    tools = case.observe("a request for the list of tools", titles=[], calls=[])["tools"]
    for name, hint in (("get_task", "read_only_hint"), ("delete_task", "destructive_hint")):
        require(tools[name].get("description"), f"a description of {name}", "")
        kind = tools[name]["input_schema"]["properties"]["number"].get("type")
        expect(kind, "integer", f"the type of {name}'s number")
        expect(tools[name]["input_schema"].get("required"), ["number"], f"what {name} requires")
        expect(tools[name].get("annotations", {}).get(hint), True, f"{hint} of {name}")
    reads = tools["delete_task"]["annotations"].get("read_only_hint", False)
    expect(reads, False, "read_only_hint of delete_task")


@task_server.check
def reports_a_missing_task(case: Case) -> None:
    """A missing task gives an error result that contains its number.

    The model has to be told what was wrong, and only the text of MCP's `ToolError` reaches it.

    Hint: Raise MCP's own `ToolError`. The text of any other exception is hidden.
    """
    number = case.randint(100, 999)
    for name in ("get_task", "delete_task"):
        given = f"{name}({number}), when there is no such task"
        (result,) = case.observe(given, titles=some_tasks(case), calls=[[name, number]])["results"]
        told = result["is_error"] and str(number) in result["text"]
        require(told, f"is_error, and text that contains {number}", result)
    case.because("A task is there, even with the number 0 and an empty title, until it is deleted.")
    calls = [[name, 0] for name in ("get_task", "delete_task") * 2]
    given = "tasks={0: ''}; get_task(0), delete_task(0), then both again"
    results = case.observe(given, titles=[[0, ""]], calls=calls)["results"]
    expect([one["is_error"] for one in results], [False, False, True, True], "which are errors")
    for result in results[2:]:
        require("0" in result["text"], "text that contains 0", result["text"])


@lesson.exercise(
    hints=[
        "Parse each line, then look at which keys the message has: `result`, `error`, or neither.",
        'Test with `"id" in message`. `message.get("id")` is false for the id 0.',
    ],
    takeaway="A failed tool is a successful request. The protocol keeps the two apart.",
)
def outcomes(answer: Any, lines: list[str]) -> Any:
    found = answer(lines)
    # As pairs, because JSON would turn a key that is a number into a string.
    return sorted(found.items(), key=repr) if isinstance(found, dict) else found


def reply_to(request_id: int | str, **flag: bool) -> Json:
    return {
        "id": request_id,
        "result": {"content": [{"type": "text", "text": "No error."}], **flag},
    }


def expect_outcomes(case: Case, messages: list[Json], expected: dict[Any, str]) -> None:
    lines = [json.dumps({"jsonrpc": "2.0", **message}) for message in messages]
    got = case.observe("\n".join(lines), lines=lines)
    pairs = [list(pair) for pair in sorted(expected.items(), key=repr)]
    expect(got, pairs, "your dict, as pairs of id and outcome")


@outcomes.essential
def sorts_results(case: Case) -> None:
    """A result is "ok" or "tool failed", under the id that it quotes.

    Replies come in any order, so only the id says which request they answer.

    Hint: Look at `message["result"].get("isError")`, and use `message["id"]` as it is.
    """
    a, b, c = case.sample(range(1, 99), 3)
    messages = [reply_to(a, isError=True), reply_to(b, isError=False), reply_to(c)]
    expect_outcomes(case, messages, {a: "tool failed", b: "ok", c: "ok"})


@outcomes.check
def sees_a_failed_request(case: Case) -> None:
    """An error is "request failed".

    Such a message has no `result` to look into.

    Hint: Test for the key `"error"` in the parsed message, and not for that word in the line.
    """
    name = case.word("request-")
    refused = {"id": name, "error": {"code": -32602, "message": "Invalid params"}}
    expect_outcomes(case, [refused], {name: "request failed"})
    case.because('A result may hold the word "error" too. And "7" and 7 are different ids.')
    inside = {"content": [{"type": "text", "text": "isError"}], "error": 1}
    tricky = {"id": "7", "result": inside | {"structuredContent": {"isError": True}}}
    expect_outcomes(case, [tricky, reply_to(7, isError=True)], {"7": "ok", 7: "tool failed"})
    case.because("A result with no content has not failed, and an error does not end the output.")
    messages: list[Json] = [refused | {"id": 0}, {"id": 1, "result": {"content": []}}]
    expect_outcomes(case, messages, {0: "request failed", 1: "ok"})


@outcomes.check
def skips_notifications(case: Case) -> None:
    """Notifications are skipped, and the id 0 is not.

    A server may report progress at any moment, and many clients count from zero.

    Hint: A notification has no `"id"` key. `if message.get("id")` is false for 0 as well.
    """
    progress = {"method": "notifications/progress", "params": {"progressToken": 1, "progress": 5}}
    log = {"method": "notifications/message", "params": {"level": "error", "data": {"id": 5}}}
    expect_outcomes(case, [progress, reply_to(0), log], {0: "ok"})
    expect_outcomes(case, [], {})


@lesson.exercise(
    hints=[
        "First collect the tools of all the pages in one list. Every `list_tools` needs an `await`.",
        '`re.sub(r"[^a-zA-Z0-9_-]", "_", name)` makes the new name.',
        "Before you add a name to `originals`, see whether it is already there.",
    ],
    takeaway="The model sees your names, the server sees its own, and one dict joins the two.",
)
async def bridge_tools(answer: Any, pages: list[list[Json]]) -> Any:
    from mcp import types
    from mcp.server import Server

    async def list_tools(context: Any, params: Any) -> types.ListToolsResult:
        # A cursor means nothing to a client, and the first one here is even empty.
        page = len(params.cursor) + 1 if params and params.cursor is not None else 0
        cursor = "x" * page if page + 1 < len(pages) else None
        return types.ListToolsResult(
            tools=[types.Tool(**t) for t in pages[page]], next_cursor=cursor
        )

    async with connect(Server("paged", on_list_tools=list_tools)) as client:
        try:
            return await answer(client)
        except ValueError:
            return "raises ValueError"


def listed(case: Case, name: str) -> Json:
    key = case.word("key_")
    schema = {"type": "object", "properties": {key: {"type": "string"}}, "required": [key]}
    return {"name": name, "description": f"Does {case.word('job ')}.", "input_schema": schema}


def try_listing(case: Case, *pages: list[Json]) -> list[Any]:
    given = "; then ".join(f"a page with {[tool['name'] for tool in page]}" for page in pages)
    pair = case.observe(given, pages=pages)
    require(isinstance(pair, list) and len(pair) == 2, "a pair: a list, then a dict", pair)
    return list(pair)


@bridge_tools.essential
def translates_the_listing(case: Case) -> None:
    """Each tool becomes a definition with exactly a name, a description and a schema.

    The API refuses keys that it does not know, such as MCP's annotations.

    Hint: Build each dict yourself, with three keys. Every tool goes into `originals`.
    """
    tools = [listed(case, case.word("find_")), listed(case, case.word("get-"))]
    page = [tools[0] | {"annotations": {"read_only_hint": True}}, tools[1] | {"description": None}]
    definitions, originals = try_listing(case, page)
    expect(definitions, [tools[0], tools[1] | {"description": ""}], "the definitions")
    expect(originals, {tool["name"]: tool["name"] for tool in tools}, "the originals")


@bridge_tools.check
def reads_every_page(case: Case) -> None:
    """Every page of the listing is read.

    A tool on the second page is simply missing, with no error to say so.

    Hint: Loop while `page.next_cursor is not None`. A page may be empty, and so may a cursor.
    """
    names = [case.word(prefix) for prefix in ("b_", "c_", "a_")]
    first, second, third = ([listed(case, name)] for name in names)
    definitions, originals = try_listing(case, first, second, [], third)
    expect([definition["name"] for definition in definitions], names, "the names")
    expect(originals, {name: name for name in names}, "the originals")
    case.because("A server may have no tools.")
    expect(try_listing(case, []), [[], {}])


@bridge_tools.check
def renames_and_remembers(case: Case) -> None:
    """Names are made safe, and `originals` leads back to the server's.

    One dot in one name makes the provider refuse the whole request.

    Hint: Use `re.sub(r"[^a-zA-Z0-9_-]", "_", name)`. `\\w` would let `é` through.
    """
    word = case.word()
    names = {
        f"stock_{word}_get": f"stock.{word}/get",
        "caf__menu": "café menu",
        "Get-Z9__": "Get-Z9..",
        "get-z9__": "get-z9[]",
    }
    definitions, originals = try_listing(case, [listed(case, name) for name in names.values()])
    expect([definition["name"] for definition in definitions], list(names), "the names")
    expect(originals, names, "the originals")


@bridge_tools.check
def refuses_a_name_clash(case: Case) -> None:
    """Two tools that end up with one name raise `ValueError`.

    Otherwise a call meant for one of them goes to the other.

    Hint: Before you add a name to `originals`, see whether it is there already.
    """
    names = [f"files.{(word := case.word())}", f"files_{word}"]
    a, b, c = (listed(case, name) for name in [*names, f"files/{word}"])
    for pages in ([[a, b]], [[b, a]], [[a], [c]], [[b], [b]]):
        given = f"pages with the tools {[[one['name'] for one in page] for page in pages]}"
        expect(case.observe(given, pages=pages), "raises ValueError")


@lesson.exercise(
    hints=[
        "`await client.call_tool(block.name, block.input)` makes the call. Put it in a `try`.",
        "Build the text from all of `result.content`, looking at each part's `type`.",
        "`str(error)` is the message of an `MCPError`.",
    ],
    takeaway="However the server answers, the model's call gets exactly one honest result.",
)
async def bridge_call(answer: Any, call_id: str, arguments: Json, reply: Json) -> Json:
    from mcp import MCPError, types
    from mcp.server import Server

    received = []

    async def list_tools(context: Any, params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[types.Tool(name="find", input_schema={"type": "object"})]
        )

    async def call_tool(context: Any, params: Any) -> types.CallToolResult:
        received.append([params.name, params.arguments])
        if "refusal" in reply:
            raise MCPError(-32602, reply["refusal"])
        return types.CallToolResult.model_validate(reply)

    async with connect(
        Server("canned", on_list_tools=list_tools, on_call_tool=call_tool)
    ) as client:
        return {
            "block": await answer(client, tool_use(call_id, "find", arguments)),
            "got": received,
        }


def try_reply(case: Case, given: str, is_error: bool, **reply: Any) -> Any:
    """Check all but the text of the learner's block, and return that text."""
    call_id = case.word("toolu_")
    arguments = {"city": case.choice(CITIES), "offset": 0, "after": None}
    seen = case.observe(given, call_id=call_id, arguments=arguments, reply=reply)
    expect(seen["got"], [["find", arguments]], "the calls that the server received")
    block = seen["block"]
    got = [block.get("type"), block.get("tool_use_id"), bool(block.get("is_error"))]
    expect(got, ["tool_result", call_id, is_error], "the block's type, id and is_error")
    return text_of(block.get("content"))


def texts(*words: str) -> list[Json]:
    return [{"type": "text", "text": word} for word in words]


@bridge_call.essential
def forwards_the_call(case: Case) -> None:
    """The call reaches the server, and its text comes back under the call's id.

    The model's id means nothing to the server, so the bridge has to keep it.

    Hint: `await client.call_tool(block.name, block.input)`, and quote `block.id` in your result.
    """
    word = case.word("Shelf ")
    expect(try_reply(case, "a result with one text block", False, content=texts(word)), word)


@bridge_call.check
def keeps_every_block(case: Case) -> None:
    """All the blocks are passed on, however many and of whatever type.

    A tool that returns a list gets one block for each item.

    Hint: Write a function that gives the text of one block, and join all of them with `"\\n"`.
    """
    a, b = case.word("Order "), case.word("Order ")
    content = [*texts(a), {"type": "image", "data": "AAAA", "mime_type": "image/png"}, *texts(b)]
    expect(try_reply(case, "text, an image and text", False, content=content), f"{a}\n[image]\n{b}")
    expect(try_reply(case, "a result with no blocks", False, content=[]), "")
    content = [*texts(a), {"type": "audio", "data": "AAAA", "mime_type": "audio/wav"}]
    expect(try_reply(case, "text and sound", False, content=content), f"{a}\n[audio]")
    case.because("Every text goes on unchanged, with its spaces, even if it is a repeat.")
    words = [f"  {a}", b, b, f"{b}\n"]
    expect(try_reply(case, f"the texts {words}", False, content=texts(*words)), "\n".join(words))


@bridge_call.check
def keeps_files_and_links(case: Case) -> None:
    """The text of a file and the address of a link reach the model.

    They are often the whole answer.

    Hint: For a resource, `getattr(part.resource, "text", "[resource]")` covers both kinds of file.
    """
    words, uri = f"  {case.word('Policy ')}\n", f"file:///{case.word()}.txt"
    content = [
        {"type": "resource", "resource": {"uri": "file:///policy.txt", "text": words}},
        {"type": "resource_link", "name": "notes", "uri": uri},
        {"type": "resource", "resource": {"uri": "file:///map.bin", "blob": "AAAA"}},
    ]
    text = try_reply(case, "a text file, a link and a binary file", False, content=content)
    expect(text, f"{words}\n{uri}\n[resource]")
    case.because("An empty text file is not a binary file. Its text is the empty string.")
    content = [{"type": "resource", "resource": {"uri": "file:///empty.txt", "text": ""}}]
    expect(try_reply(case, "an empty text file", False, content=content), "")


@bridge_call.check
def passes_on_a_tool_failure(case: Case) -> None:
    """A result with `is_error` stays an error.

    Nothing is raised, so a bridge that does not look reports a success.

    Hint: Copy `result.is_error` into your block.
    """
    why = f"There is no {case.word('product ')}."
    for words in ([why], [why, "Try another."], []):
        given = f"a result with is_error, and the texts {words}"
        expect(try_reply(case, given, True, content=texts(*words), isError=True), "\n".join(words))


@bridge_call.check
def survives_a_failed_request(case: Case) -> None:
    """An `MCPError` becomes an error result.

    An exception would leave the model's call unanswered.

    Hint: Catch `MCPError` around the call, and put `str(error)` in the text.
    """
    why = f"Closed for {case.word('audit ')}"
    text = try_reply(case, f"a server that answers with the error {why!r}", True, refusal=why)
    require(isinstance(text, str) and why in text, "text that contains the message", text)


@lesson.exercise(
    hints=[
        "Write a helper that connects with `async with Client(server)` and returns the tools by name.",
        'Parameters are in `input_schema["properties"]`. Read the others with `.get("required", [])`.',
        "Loop over the old tools only. For each, test the four conditions against its new version.",
    ],
    takeaway="A new version may accept more and demand less, but never the other way round.",
)
async def broken_tools(answer: Any, old: dict[str, str], new: dict[str, str]) -> Any:
    return await answer(server_with(old, "Old words."), server_with(new, "New words."))


def server_with(tools: dict[str, str], description: str) -> Any:
    """A server from sketches such as "sku:str limit:int? reads", where ? marks an optional one."""
    from mcp.server import MCPServer
    from mcp.types import ToolAnnotations
    from pydantic import Field

    server = MCPServer("versioned", log_level="WARNING")
    about = Field(description=description)
    kinds: Json = {
        "str": Annotated[str, about],
        "int": Annotated[int, about],
    }
    for name, sketch in tools.items():

        def function(**arguments: Any) -> None:
            return None

        parameters = [
            Parameter(
                word.split(":")[0],
                Parameter.KEYWORD_ONLY,
                annotation=kinds[word.split(":")[1].rstrip("?")],
                default=(1 if ":int" in word else "") if word.endswith("?") else Parameter.empty,
            )
            for word in sketch.split()
            if ":" in word
        ]
        function.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
        hints = ToolAnnotations(
            read_only_hint={"reads": True, "writes": False}.get(sketch.split(" ")[-1])
        )
        marked = sketch.endswith(("reads", "writes", "annotated"))
        server.add_tool(
            function, name, description=description, annotations=hints if marked else None
        )
    return server


def expect_broken(case: Case, broken: bool, *changes: tuple[str, str]) -> None:
    for before, after in changes:
        name = case.word("find_")
        given = f"{name} was ({before}) and is now ({after})\nA ? marks an optional parameter."
        given += "\nThe tool and its parameters also have new descriptions."
        expect(case.observe(given, old={name: before}, new={name: after}), [name] * broken)


@broken_tools.essential
def notices_missing_tools(case: Case) -> None:
    """Tools that are gone are listed, sorted. Those that stay, and new ones, are not.

    To a caller, a renamed tool is a removed tool.

    Hint: Go through the *old* server's tools, and look each one up in the new.
    """
    gone = [case.word("track_"), case.word("cancel_")]
    old, new = dict.fromkeys([*gone, "stays"], ""), dict.fromkeys(["stays", "added"], "")
    given = f"the old server has {list(old)}, and the new one has {list(new)}"
    expect(case.observe(given, old=old, new=new), sorted(gone))


@broken_tools.check
def notices_changed_parameters(case: Case) -> None:
    """A parameter that is gone, has another type or is newly required breaks its tool, once.

    A call that worked yesterday would fail today.

    Hint: Compare the `type` of each old property, and the two sets of `required` names.
    """
    expect_broken(case, True, ("sku:str n:int?", "sku:str"), ("sku:str n:int", "sku:int n:str"))
    expect_broken(case, True, ("sku:str n:int?", "sku:str n:str?"), ("sku:str", "code:str"))
    expect_broken(case, True, ("sku:str n:int?", "sku:str? n:int"), ("sku:str reads", ""))
    expect_broken(case, True, ("", "sku:str"), ("n:int?", "n:int"))


@broken_tools.check
def notices_a_read_that_now_writes(case: Case) -> None:
    """A tool that is no longer marked read-only is broken.

    Hosts were running it without asking anyone.

    Hint: `annotations` may be `None`, and so may `read_only_hint`. Both mean "not read-only".
    """
    expect_broken(case, True, ("reads", "writes"), ("reads", ""))
    case.because("A tool whose annotations leave out `read_only_hint` is not marked read-only.")
    expect_broken(case, True, ("reads", "annotated"))


@broken_tools.check
def allows_harmless_changes(case: Case) -> None:
    """New optional parameters, looser ones and new wording break nothing.

    A test that fails on every change gets switched off.

    Hint: Do not compare whole schemas. Ask only whether every old call would still work.
    """
    expect_broken(case, False, ("sku:str reads", "sku:str n:int? reads"), ("n:int", "n:int? reads"))
    expect_broken(case, False, ("writes", ""), ("", "writes"), ("sku:str n:int", "n:int sku:str"))
