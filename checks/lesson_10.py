"""Checks and hints for 10_streaming_and_thinking."""

import json
from collections.abc import Iterator
from itertools import repeat, zip_longest
from types import SimpleNamespace
from typing import Any

from labkit.checking import Case, Lesson, expect, require
from labkit.checking.helpers import CITIES, expect_model
from labkit.messages import Json
from labkit.models import CLAUDE

lesson = Lesson("10_streaming_and_thinking", imports=["anthropic"])


def cut_up(case: Case, text: str) -> list[str]:
    size = case.randint(3, 6)
    return [text[at : at + size] for at in range(0, len(text), size)]


def in_turns(*series: list[Json]) -> list[Json]:
    """One item from each list, then the next from each, and so on."""
    return [item for row in zip_longest(*series) for item in row if item]


def text_block(case: Case) -> Json:
    return {"type": "text", "text": f"Hello, {case.word()}. "}


def thinking_block(case: Case) -> Json:
    return {"type": "thinking", "thinking": f" Try {case.word()}.\n", "signature": case.word("sig")}


def call_block(case: Case) -> Json:
    named = {"id": case.word("toolu_"), "name": case.word("get_")}
    return {"type": "tool_use", **named, "input": {"city": case.choice(CITIES)}}


def block_events(case: Case, index: int, block: Json) -> list[Json]:
    """The events in which Anthropic's API would stream one block."""
    start, deltas = dict(block), []
    for key in ("text", "thinking", "signature"):
        if key in block:
            pieces = cut_up(case, block[key])
            start[key] = ""
            deltas += [{"type": f"{key}_delta", key: piece} for piece in pieces]
    if "input" in block:
        pieces = cut_up(case, json.dumps(block["input"])) if block["input"] else []
        start["input"] = {}
        deltas += [{"type": "input_json_delta", "partial_json": piece} for piece in ["", *pieces]]
    return [
        {"type": "content_block_start", "index": index, "content_block": start},
        *({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": index},
    ]


def stream_of(case: Case, blocks: list[Json], stop: str, mixed: bool = False) -> list[Json]:
    series = [block_events(case, index, block) for index, block in enumerate(blocks)]
    return [
        {"type": "message_start", "message": {"role": "assistant", "content": []}},
        *(in_turns(*series) if mixed else [event for one in series for event in one]),
        {"type": "message_delta", "delta": {"stop_reason": stop}},
        {"type": "message_stop"},
    ]


@lesson.exercise(
    hints=[
        'Look at `event["type"]` first. Not every event has a `delta`, and not every delta a `type`.',
        "Inside `for event in events:`, use `yield` where you might have used `append`.",
    ],
    takeaway="Choose what the customer sees, and pass it on the moment that it comes.",
)
def customer_feed(answer: Any, events: list[Json], labels: Json) -> Json:
    taken = 0

    def arriving() -> Iterator[Json]:
        nonlocal taken
        for event in events:
            taken += 1
            yield event

    pairs = [(value, taken) for value in answer(arriving(), labels) or []]
    return {"values": [value for value, _ in pairs], "taken": [count for _, count in pairs]}


def texts_in(events: list[Json]) -> dict[int, str]:
    """Each piece of text, by how many events have come when it arrives."""
    deltas = enumerate((event.get("delta", {}) for event in events), start=1)
    return {count: delta["text"] for count, delta in deltas if "text" in delta}


@customer_feed.essential
def yields_only_the_text(case: Case) -> None:
    """Each piece of text is yielded, and the thinking is not.

    The text is written for the customer. The thinking may quote what she should not see.

    Hint: Many events have no `delta`, and some deltas have no `type`. Use `.get`, and test for
    `"text_delta"`.
    """
    events = stream_of(case, [thinking_block(case), text_block(case)], "end_turn")
    seen = case.observe("a stream of thinking, then text", events=events, labels={})
    expect(seen["values"], list(texts_in(events).values()), "what you yielded")


@customer_feed.check
def labels_each_call(case: Case) -> None:
    """A call yields its label, or "Working", and none of its arguments.

    A tool's name and its JSON mean nothing to a customer.

    Hint: Test that the block's `type` is exactly `"tool_use"`, and use `labels.get(name,
    "Working")`.
    """
    blocks = [call_block(case), call_block(case)]
    labels = {blocks[0]["name"]: case.word("Checking ")}
    given = f"calls to {blocks[0]['name']} and {blocks[1]['name']}; labels={labels}"
    blocks.append(call_block(case) | {"type": "server_tool_use"})
    given += "\nThen comes a block of another type, server_tool_use, which also has a name."
    seen = case.observe(given, events=stream_of(case, blocks, "tool_use"), labels=labels)
    expect(seen["values"], [*labels.values(), "Working"], "what you yielded")
    case.because("Every call is shown as it starts, even a second call to the same tool.")
    events = stream_of(case, [blocks[0], blocks[0] | {"id": "toolu_2"}], "tool_use")
    given = f"two calls to {blocks[0]['name']}; labels={labels}"
    seen = case.observe(given, events=events, labels=labels)
    expect(seen["values"], [*labels.values()] * 2, "what you yielded")
    starts = [count for count, event in enumerate(events, start=1) if "content_block" in event]
    expect(seen["taken"], starts, "how many events you had taken at each value")
    case.because('An empty label is still an entry. "Working" is for a name that has none.')
    labels = {blocks[0]["name"]: ""}
    seen = case.observe(f"the same calls; labels={labels}", events=events, labels=labels)
    require(not any(seen["values"]), "no words for these calls", seen["values"])


@customer_feed.check
def does_not_wait(case: Case) -> None:
    """Each value, even a blank one, is yielded before the next event is taken.

    If you collect everything first, the customer waits as long as with no streaming.

    Hint: `yield` inside the loop over `events`. Do not make a list first, and skip no piece.
    """
    events = stream_of(case, [text_block(case)], "end_turn")
    seen = case.observe(f"a stream of {len(events)} events", events=events, labels={})
    expect(seen["taken"], list(texts_in(events)), "how many events you had taken at each value")
    case.because("Spaces and line breaks are text too. Without them, the words run together.")
    pieces = ["Hello,", " ", " ", case.word(), "\n\n"]
    deltas = [{"type": "text_delta", "text": piece} for piece in pieces]
    events[2:-3] = [{"type": "content_block_delta", "index": 0, "delta": one} for one in deltas]
    seen = case.observe(f"text in the pieces {pieces}", events=events, labels={})
    expect(seen["values"], pieces, "what you yielded")


@lesson.exercise(
    hints=[
        "Filter `content` only when it is a list. A string goes through as it is.",
        'Build a new dict for each message: `message | {"content": kept}`.',
    ],
    takeaway="Show a cleaned copy, and send the provider the original.",
)
def without_thinking(answer: Any, messages: list[Json]) -> Json:
    copy = answer(messages)
    return {"copy": copy, "original": messages, "new": copy is not messages}


def turn(*blocks: Json) -> Json:
    return {"role": "assistant", "content": list(blocks)}


def redacted_block(case: Case) -> Json:
    return {"type": "redacted_thinking", "data": case.word()}


@without_thinking.essential
def drops_both_kinds(case: Case) -> None:
    """Both kinds of thinking go, and everything else stays.

    The download should hold the whole conversation, and none of the model's notes.

    Hint: Filter only a `content` that is a list. `message | {"content": ...}` keeps the other keys.
    """
    question, kept = {"role": "user", "content": "I am thinking of a tent."}, text_block(case)
    asked = call_block(case)
    messages = [question, turn(thinking_block(case), kept, redacted_block(case), asked)]
    expect(case.observe(str(messages), messages=messages)["copy"], [question, turn(kept, asked)])
    picture = {"type": "image", "source": {"type": "file", "file_id": case.word()}}
    blocks = [picture, picture | {"type": "document"}, {"type": case.word("new_kind_")}]
    messages = [{"role": "user", "content": blocks, "sent": "Monday"}]
    expect(case.observe(str(messages), messages=messages)["copy"], messages)


@without_thinking.check
def drops_an_emptied_message(case: Case) -> None:
    """A message that held only thinking is left out.

    A turn can run out of tokens before its text begins. It would show as an empty bubble.

    Hint: Filter first, and then leave the message out if its list is empty.
    """
    last = turn(text_block(case))
    messages = [turn(thinking_block(case)), last]
    expect(case.observe(str(messages), messages=messages)["copy"], [last])
    messages = [last, turn(redacted_block(case), thinking_block(case))]
    expect(case.observe(str(messages), messages=messages)["copy"], [last])
    case.because(
        "Every such message goes, and the others stay as they are, even if they are alike."
    )
    messages = [last, turn(thinking_block(case)), turn(redacted_block(case)), last]
    expect(case.observe(str(messages), messages=messages)["copy"], [last, last])
    case.because("Only a block's `type` says whether it goes. Its text does not matter.")
    messages = [turn({"type": "text", "text": text}) for text in ("thinking", "")]
    expect(case.observe(str(messages), messages=messages)["copy"], messages)


@without_thinking.check
def leaves_the_history_alone(case: Case) -> None:
    """The history that you were given does not change.

    It goes back to the provider, which needs the thinking as it was.

    Hint: Make a new dict for each message. `messages.copy()` still shares the dicts inside.
    """
    messages = [turn(thinking_block(case), text_block(case)), turn(redacted_block(case))]
    seen = case.observe(str(messages), messages=messages)
    expect(seen["original"], messages, "`messages`, after your function ran")
    case.because("The list must be new even with nothing to leave out, since `messages` will grow.")
    messages = [turn(text_block(case))]
    require(
        case.observe(str(messages), messages=messages)["new"], "a new list", "`messages` itself"
    )


@lesson.exercise(
    hints=[
        'First make one flat list of choices: `for chunk in chunks for choice in chunk["choices"]`.',
        "Look for the finish reason before you parse. Keep the calls in a dict, keyed by `index`.",
        'Use `.get("arguments", "")` on a piece, and `text or "{}"` before `json.loads`.',
    ],
    takeaway="The index groups the fragments, and the finish reason says whether they may be used.",
)
def join_chunks(answer: Any, chunks: list[Json]) -> Any:
    return answer(chunks)


def chat_call(case: Case, index: int, empty: bool = False) -> tuple[list[Json], Json]:
    """The pieces of one call, and the call that they add up to."""
    block = call_block(case)
    arguments = {} if empty else block["input"]
    first, *rest = [""] if empty else cut_up(case, json.dumps(arguments, ensure_ascii=False))
    function = {"name": block["name"]} | ({} if empty else {"arguments": first})
    pieces = [{"index": index, "id": (call_id := case.word("call_")), "function": function}]
    pieces += [{"index": index, "function": {"arguments": piece}} for piece in rest]
    return pieces, {"id": call_id, "name": block["name"], "arguments": arguments}


def chunks_of(pieces: list[Json], finish: str | None = "tool_calls", each: int = 1) -> list[Json]:
    groups = [pieces[at : at + each] for at in range(0, len(pieces), each)]
    deltas = [{"role": "assistant"}, *({"tool_calls": group} for group in groups)]
    choices = [{"delta": delta, "finish_reason": None} for delta in deltas]
    ending: list[Json] = [{"delta": {}, "finish_reason": finish}] if finish else []
    return [{"choices": [choice]} for choice in choices + ending]


@join_chunks.essential
def joins_one_call(case: Case) -> None:
    """The fragments of a call are joined, and then parsed.

    No fragment is valid JSON by itself, and the first piece may hold one too.

    Hint: Add the fragments up as text, the first piece's included, and call `json.loads` once at
    the end.
    """
    pieces, whole = chat_call(case, 0)
    expect(case.observe(f"a chunk for each of {pieces}", chunks=chunks_of(pieces)), [whole])


@join_chunks.check
def sorts_mixed_calls(case: Case) -> None:
    """Interleaved calls are kept apart, and returned in order of index.

    A fragment belongs to the call with its index, whichever chunk it comes in.

    Hint: Keep a dict from `index` to call, loop over every piece in a chunk, and sort the keys at
    the end.
    """
    (first, a), (second, b) = chat_call(case, 0), chat_call(case, 1)
    for each in (1, 2, 3):
        # The ids swap places, so that their order is no guide.
        a["id"], b["id"] = first[0]["id"], second[0]["id"] = b["id"], a["id"]
        given = f"two interleaved calls, of which index 1 starts first; pieces in a chunk: {each}"
        expect(case.observe(given, chunks=chunks_of(in_turns(second, first), each=each)), [a, b])
    (tenth, c), (third, d) = chat_call(case, 10), chat_call(case, 2)
    c["name"] = tenth[0]["function"]["name"] = d["name"]
    given = "calls with the indexes 10, 2, 0 and 1, of which the first two are to the same tool"
    expect(case.observe(given, chunks=chunks_of(tenth + third + first + second)), [a, b, d, c])


@join_chunks.check
def copes_with_empty_parts(case: Case) -> None:
    """A call may have no arguments, a fragment only a space, and the last chunk no choices.

    A tool may take nothing, and tokens are reported in a chunk of their own.

    Hint: Loop over `chunk["choices"]` in place of taking `[0]`, and parse `text or "{}"`. Do not
    strip a fragment.
    """
    pieces, whole = chat_call(case, 0, empty=True)
    chunks = [*chunks_of(pieces), {"choices": [], "usage": {"total_tokens": 9}}]
    expect(case.observe(str(chunks), chunks=chunks), [whole])
    case.because("A fragment can end anywhere, so its spaces may be part of a value.")
    fragments = ['{"city": "New', " ", 'York", "zip": 1', "0", "0", "01}"]
    pieces += [{"index": 0, "function": {"arguments": fragment}} for fragment in fragments]
    got = case.observe(f"a chunk for each of {pieces}", chunks=chunks_of(pieces))
    expect(got, [whole | {"arguments": {"city": "New York", "zip": 10001}}])
    case.because("A delta may hold text as well as pieces of a call.")
    pieces, whole = chat_call(case, 0)
    chunks = chunks_of(pieces)
    for chunk in chunks[:2]:
        chunk["choices"][0]["delta"]["content"] = "Wait. "
    expect(case.observe(str(chunks), chunks=chunks), [whole])


@join_chunks.check
def wants_the_finish_reason(case: Case) -> None:
    """There are calls to run only if some chunk has the finish reason "tool_calls".

    Even a call that looks whole may be only the first half of what the model meant to do.

    Hint: Look for the finish reason in all chunks before you parse any arguments.
    """
    pieces, whole = chat_call(case, 0)
    for finish in (None, "length", "content_filter", "stop"):
        for what, sent in (("a whole call", pieces), ("part of a call", pieces[:-1])):
            given = f"{what}, and then the finish reason {finish!r}"
            expect(case.observe(given, chunks=chunks_of(sent, finish)), [])
    case.because("Some servers put the last piece and the finish reason in the same chunk.")
    chunks = chunks_of(pieces, None)
    chunks[-1]["choices"][0]["finish_reason"] = "tool_calls"
    expect(case.observe(f"a call whose last chunk is {chunks[-1]}", chunks=chunks), [whole])
    case.because("The finish reason counts in any chunk, even if an empty delta comes after it.")
    chunks = [*chunks_of(pieces), {"choices": [{"delta": {}, "finish_reason": None}]}]
    expect(case.observe(f"a call whose last chunks are {chunks[-2:]}", chunks=chunks), [whole])


@lesson.exercise(
    hints=[
        "Put the lesson's `with client.messages.stream(...)` block inside `for _ in range(attempts)`.",
        "Return as soon as `stop_reason is not None`. Put `try` around the whole `with` block.",
        "Make `screen.clear()` the last line of the loop, where both kinds of failure arrive.",
    ],
    takeaway="A broken turn leaves no trace: not in the history, and not on the screen.",
)
def stream_whole(
    answer: Any,
    fields: Json,
    attempts: int = 3,
    cuts: int = 0,
    errors: int = 0,
    shut: bool = False,
    midway: int = 0,
    dropped: int = 0,
) -> Json:
    import httpx2

    from labkit.clients import anthropic_client
    from labkit.mock import Mock, Reply, faults

    trouble = [faults.overloaded(times=errors), faults.cut_stream(times=cuts)]
    mock = Mock(repeat(Reply(**fields)), faults=trouble, max_requests=25)
    shown: list[str] = []
    arrived: list[bytes] = []
    moments: set[int] = set()  # How much had arrived at each call of `add`.

    def add(text: str) -> None:
        if shut:
            raise LookupError("The window has gone.")
        shown.append(text)
        moments.add(len(arrived))

    def trickle(body: bytes) -> Iterator[bytes]:
        for line in body.splitlines(keepends=True):
            arrived.append(line)
            yield line

    def send(request: httpx2.Request) -> httpx2.Response:
        whole = mock.transport.handle_request(request)
        body = whole.read()
        if len(mock.requests) <= dropped:
            raise httpx2.ReadError("The connection was lost.")
        if len(mock.requests) <= midway:  # The provider fails after some of the text.
            body = body.partition(b"event: content_block_stop")[0] + OVERLOADED
        return httpx2.Response(whole.status_code, headers=whole.headers, content=trickle(body))

    screen = SimpleNamespace(add=add, clear=shown.clear)
    http = httpx2.Client(transport=httpx2.MockTransport(send))
    client = anthropic_client(mock, max_retries=0).with_options(http_client=http)
    messages = [dict(message) for message in HISTORY]
    try:
        reply = answer(client, messages, screen, attempts)
    except LookupError:
        if not shut:
            raise
        reply = "raises LookupError"
    ending = getattr(reply, "stop_reason", "")
    return {
        "requests": len(mock.requests),
        "screen": "".join(shown),
        "returned": reply if ending == "" else f"a message that ends in {ending}",
        "moments": len(moments),
        "last": mock.requests[-1] if mock.requests else {},
    }


HISTORY = [
    {"role": "user", "content": "Hello."},
    {"role": "assistant", "content": "How can I help?"},
    {"role": "user", "content": "Where is my order?"},
]
OVERLOADED = b'event: error\ndata: {"type": "error", "error": {"type": "overloaded_error"}}\n\n'


def expect_screen(
    case: Case,
    given: str,
    requests: int,
    ending: str | None,
    text: str | None = None,
    thinking: str = "",
    **trouble: int,
) -> Json:
    if text is None:
        text = f"Your order {case.word()} is on its way."
    stops = {"max_tokens": "length", "refusal": "refusal", "stop_sequence": "stop_sequence"}
    fields = {"text": text, "stop": stops.get(ending or "", "end"), "thinking": thinking}
    seen: Json = case.observe(given, fields=fields, **trouble)
    returned = ending and f"a message that ends in {ending}"
    wanted = {"requests": requests, "screen": text if ending else "", "returned": returned}
    expect({key: seen[key] for key in wanted}, wanted)
    expect(seen["last"]["messages"], HISTORY, "messages")
    return seen


@stream_whole.essential
def shows_a_good_stream(case: Case) -> None:
    """The text reaches the screen piece by piece, and the final message is returned.

    The customer reads the pieces, and the loop needs the whole.

    Hint: Inside `with client.messages.stream(...)`, loop over `stream.text_stream`, then call
    `get_final_message()`.
    """
    seen = expect_screen(case, "a stream with nothing wrong", 1, "end_turn")
    wanted = "a call of screen.add for each piece, before the next is read"
    require(seen["moments"] > 1, wanted, "all the text at one moment")
    expect_model(case, seen["last"], CLAUDE)


@stream_whole.check
def starts_afresh(case: Case) -> None:
    """After a cut stream or an APIError, and nothing else, it clears the screen and asks again.

    A broken stream deserves a fresh start. A bug in your own program would only happen again.

    Hint: Catch only `anthropic.APIError`. A cut stream raises nothing: its `stop_reason` is `None`.
    """
    expect_screen(case, "two cut streams, then a good one; attempts=3", 3, "end_turn", cuts=2)
    expect_screen(case, "an APIError, then a good stream; attempts=3", 2, "end_turn", errors=1)
    expect_screen(case, "text and then an APIError, then a good stream", 2, "end_turn", midway=1)
    given = "an APIConnectionError, which is a kind of APIError, then a good stream"
    expect_screen(case, given, 2, "end_turn", dropped=1)
    seen = case.observe("screen.add raises LookupError", fields={"text": "Hello."}, shut=True)
    expect(seen["returned"], "raises LookupError")


@stream_whole.check
def gives_up_in_time(case: Case) -> None:
    """After `attempts` failures it returns `None`, with the screen clear.

    Each attempt is paid for, and half an answer must not be left standing.

    Hint: Clear the screen after each failure, so that it is clear after the last one too.
    """
    expect_screen(case, "every stream is cut; attempts=4", 4, None, cuts=99, attempts=4)
    expect_screen(case, "an APIError; attempts=1", 1, None, errors=99, attempts=1)
    expect_screen(
        case, "text and then an APIError, twice; attempts=2", 2, None, midway=2, attempts=2
    )
    given = "an APIError, then cut streams; attempts=2"
    expect_screen(case, given, 2, None, errors=1, cuts=99, attempts=2)


@stream_whole.check
def accepts_any_stop_reason(case: Case) -> None:
    """A reply that ends in `max_tokens` or `refusal` is returned, and not asked for again.

    That stream arrived whole. The same request would probably end in the same way.

    Hint: Test `stop_reason is not None`, and not for particular reasons.
    """
    for ending in ("max_tokens", "refusal", "stop_sequence"):
        expect_screen(case, f"a reply that ends in {ending}", 1, ending)
    case.because("A whole reply may have blank text, or none. Show the text as it is, and no more.")
    for text in ("\n\n", ""):
        given = f"a reply with thinking and the text {text!r}, which ends in max_tokens"
        expect_screen(case, given, 1, "max_tokens", text=text, thinking="Let me see.")
    expect_screen(case, "a reply with no blocks, which ends in refusal", 1, "refusal", text="")


@lesson.exercise(
    hints=[
        "Keep a list of blocks. A start event appends a copy, and a delta finds its block by `index`.",
        "Collect each block's `partial_json` as text, apart from its `input`.",
        "After the loop, look at the stop reason first. Only then parse the JSON that is not empty.",
    ],
    takeaway="A rebuilt turn must match the one that the provider wrote, to the last character.",
)
def rebuild_turn(answer: Any, events: list[Json]) -> Any:
    return answer(events)


def expect_blocks(case: Case, given: str, blocks: list[Json], mixed: bool = False) -> None:
    stop = "tool_use" if blocks and blocks[-1]["type"] == "tool_use" else "end_turn"
    expect(case.observe(given, events=stream_of(case, blocks, stop, mixed)), blocks)


@rebuild_turn.essential
def rebuilds_text_and_a_call(case: Case) -> None:
    """Text is joined, and a call's fragments become its `input`.

    The blocks go back to the API, which refuses missing and unknown fields.

    Hint: Collect `partial_json` apart from the block, and put only the parsed `input` into it.
    """
    expect_blocks(case, "a stream of text", [text_block(case)])
    expect_blocks(case, "a stream of text and a call", [text_block(case), call_block(case)])


@rebuild_turn.check
def keeps_all_thinking(case: Case) -> None:
    """Thinking keeps its exact text and its signature, even when it is hidden or redacted.

    The provider needs every such block back as it was, whether or not you can read it.

    Hint: Start from a copy of `content_block`, join the signature like any other text, and drop no
    block.
    """
    blocks = [thinking_block(case), thinking_block(case) | {"thinking": ""}, redacted_block(case)]
    given = "thinking, thinking with only a signature, redacted thinking, and a call"
    expect_blocks(case, given, [*blocks, call_block(case)])
    case.because("Providers add kinds of block and new fields, and expect to get them back.")
    blocks = [
        {"type": case.word("kind_"), "n": 1},
        call_block(case) | {"type": "server_tool_use"},
        call_block(case) | {"caller": {"type": "direct"}},
    ]
    expect_blocks(
        case,
        "a block of a new kind, a server_tool_use with input, and a call with one more field",
        blocks,
    )


@rebuild_turn.check
def keeps_calls_apart(case: Case) -> None:
    """Interleaved blocks each get their own pieces, and a call with none gets `{}`.

    Only the index says whose a piece is, and empty text is not valid JSON.

    Hint: Find the block by `event["index"]`, and keep a separate text for each index.
    """
    blocks = [call_block(case), call_block(case), call_block(case) | {"input": {}}]
    expect_blocks(case, "three interleaved calls; the last has no arguments", blocks, mixed=True)
    blocks = [text_block(case), text_block(case)]
    expect_blocks(case, "two interleaved blocks of text", blocks, mixed=True)
    case.because("Every piece counts, even one that is all spaces, or the same as the one before.")
    wide = f"a{' ' * 18}b"
    blocks = [{"type": "text", "text": wide}, call_block(case) | {"input": {"note": wide}}]
    expect_blocks(case, f"text and a call that both hold {wide!r}", blocks)


@rebuild_turn.check
def refuses_an_unfinished_turn(case: Case) -> None:
    """A turn that was cut off or refused gives `None`.

    Its calls must not run, so it has no place in the history.

    Hint: Look at the stop reason before you parse any JSON.
    """
    events = stream_of(case, [call_block(case)], "max_tokens")
    for given, sent in (
        ("a stream that ends inside a call", events[:-4]),
        ("a stream that ends after a call, with no stop reason", events[:-2]),
        ("part of a call, then max_tokens", events[:-4] + events[-3:]),
        ("text, then a pause", stream_of(case, [text_block(case)], "pause_turn")),
        ("text, then a stop sequence", stream_of(case, [text_block(case)], "stop_sequence")),
        ("text, then a refusal", stream_of(case, [text_block(case)], "refusal")),
    ):
        expect(case.observe(given, events=sent), None)
    case.because("A turn that ends properly with no blocks is finished. Its list is empty.")
    expect_blocks(case, "no blocks, and then end_turn", [])
