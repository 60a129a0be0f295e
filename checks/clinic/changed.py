"""Part B of the clinic: data that is changed between one end and the other."""

import io
import json
from base64 import urlsafe_b64encode
from itertools import zip_longest
from typing import Any

from labkit.checking import Case, expect, require
from labkit.checking.helpers import CITIES, from_json, scripted
from labkit.messages import Json
from labkit.models import GPT

from . import Part

part = Part("Changed on the way", imports=["openai", "google.genai"])


@part.case(
    broken="423f401f",
    hints=[
        "Print what is kept. Which block went missing, and what does `has_content` make of it?",
        "The function lists what to keep. Turn it around, and describe the one thing to remove.",
    ],
    takeaway="Send back what you do not understand. It was not written for you.",
)
def tidy_turn(answer: Any, blocks: list[Json]) -> Any:
    return answer(blocks)


@tidy_turn.essential
def keeps_the_rest(case: Case) -> None:
    """Every block but blank text is kept, unchanged and in order.

    A block with nothing for you to read may hold something that the provider needs.

    Hint: Keep every block whose `type` is not `"text"`, without looking inside it.
    """
    blocks = [
        {"type": "redacted_thinking", "data": case.word()},
        {"type": "thinking", "thinking": "", "signature": case.word()},
        {"type": "text", "text": " Let me look.\n"},
        *[{"type": "text", "text": "0", "citations": [], case.word("new_field_"): None}] * 2,
        {"type": case.word("new_kind_"), "payload": case.word()},
        {"type": case.word("new_kind_"), "text": "", "signature": case.word()},
        {"type": "tool_use", "id": case.word("toolu_"), "name": "opening_hours", "input": {}},
    ]
    expect(case.observe("a turn with no blank block of type `text`", blocks=blocks), blocks)


@tidy_turn.essential
def removes_blank_text(case: Case) -> None:
    """Text blocks that are empty, or only white space, are removed.

    That is the job which the function was written for.

    Hint: For a text block, test `block["text"].strip()`.
    """
    blocks = [{"type": "text", "text": text} for text in ("", case.word(), " \n", "\t\r\n", "")]
    expect(case.observe(f"the blocks {blocks}", blocks=blocks), [blocks[1]])


@part.case(
    broken="36bee4b5",
    hints=[
        "Compare `pretty(history[1])` with `pretty(loaded[1])`. What was lost?",
        'Save every field. Some are bytes: `model_dump(mode="json")` encodes those as the SDK expects.',
    ],
    takeaway="Test a store by a round trip: what you load must equal what you saved.",
)
def history_to_json(answer: Any, history: list[Json]) -> Json:
    from google.genai.types import Content

    text = answer([Content.model_validate(one) for one in history])
    if not isinstance(text, str):
        return {"text": text}
    return {"loaded": [Content.model_validate(one) for one in json.loads(text)]}


def expect_round_trip(case: Case, given: str, role: str, parts: list[Json]) -> None:
    words = {"role": "user", "parts": [{"text": case.choice(CITIES)}]}
    history = [words, {"role": role, "parts": parts}, words]
    seen = case.observe(f"{given}, between two equal messages", history=history)
    require("loaded" in seen, "a string that holds JSON", seen.get("text"))
    expect(seen["loaded"], history, "the loaded history, with bytes shown as base64")


def some_bytes(case: Case) -> str:
    return urlsafe_b64encode(b"\xff" + case.randbytes(11)).decode()


@history_to_json.essential
def keeps_signatures(case: Case) -> None:
    """A turn of calls comes back exactly as it was, signature included.

    The signature carries the model's reasoning, and no stand-in can replace it.

    Hint: Save every field, with `model_dump(mode="json")`.
    """
    calls: list[Json] = [{"function_call": {"name": case.word(), "args": {"n": n}}} for n in (1, 2)]
    calls[0]["thought_signature"] = some_bytes(case)
    expect_round_trip(case, "two calls, of which the first is signed", "model", calls)


@history_to_json.check
def keeps_other_parts(case: Case) -> None:
    """Other kinds of part come back too.

    A list of fields to save loses whatever its author did not think of.

    Hint: Do not list the fields to save.
    """
    photo = {"inline_data": {"mime_type": "image/png", "data": some_bytes(case)}}
    expect_round_trip(case, "a photo from the customer", "user", [photo])
    thought = {"text": case.word(), "thought": True}
    signed = {"text": "", "thought_signature": some_bytes(case)}
    expect_round_trip(
        case, "a thought, then an empty text that is signed", "model", [thought, signed]
    )
    response = {"left": 0, "note": "", "paid": False, "parcels": [], "courier": None}
    result = {"function_response": {"id": case.word(), "name": case.word(), "response": response}}
    expect_round_trip(case, "the same result twice", "user", [result, result])


@part.case(
    broken="0a127200",
    hints=[
        "Compare `mock.exchanges[0].response['output']` with `mock.requests[1]['input']`, key by key.",
        "The provider knows an item by its `id`. One of the three branches already does the right thing.",
    ],
    takeaway="Replay the model's turn. Do not rebuild it.",
)
def output_to_input(answer: Any, turn: Json, second_part: str = "") -> Json:
    from labkit.clients import openai_client

    responses = openai_client(scripted([turn, {"text": "Done."}])).responses
    question: Any = {"role": "user", "content": "Where are my orders?"}
    output = responses.create(model=GPT, input=[question]).output
    for item in output:
        if second_part and item.type == "reasoning":
            item.summary = []  # As it is unless the request asks for one.
        if second_part and item.type == "message":
            item.content.append(item.content[0].model_copy(update={"text": second_part}))
    written = [item.model_dump(exclude_none=True) for item in output]
    items = answer(output)
    results: list[Any] = [
        {"type": "function_call_output", "call_id": item["call_id"], "output": "Shipped."}
        for item in written
        if "call_id" in item
    ]
    responses.create(model=GPT, input=[question, *items, *(results or [question])])
    return {"written": written, "items": items, "types": [type(one).__name__ for one in items]}


def try_replay(case: Case, given: str, second_part: str = "", **turn: Any) -> Any:
    turn["thinking"] = case.word("I need ")
    seen = case.observe(given, turn=turn, second_part=second_part)
    expect(len(seen["items"]), len(seen["written"]), "the number of items")
    for item, written in zip(seen["items"], seen["written"], strict=True):
        for key in sorted(written.keys() - {"status", "content"}):
            expect(item.get(key), written[key], f"`{key}` of the {written['type']} item")
    return seen


@output_to_input.essential
def replays_the_whole_turn(case: Case) -> None:
    """Reasoning, words and calls are all accepted, as the items that the model wrote.

    Leaving something out may stop the error, but the model has then lost it.

    Hint: Dump each item whole, with its `id`.
    """
    words = case.word("Is it order ")
    message = try_replay(case, "reasoning, then words", text=words)["items"][-1]
    require(words in json.dumps(message), f"a message that says {words!r}", message)
    calls = [["get_order", {"order_id": case.randint(1000, 9999)}] for _ in range(2)]
    try_replay(case, "reasoning, then two calls", calls=calls)
    given, more = (
        "reasoning with no summary, a message in two parts, and a call",
        case.word("Or is it "),
    )
    items = try_replay(case, given, more, text=words, calls=calls[:1])["items"]
    for said in (words, more):
        require(said in json.dumps(items), f"a message that says {said!r}", items)


@output_to_input.essential
def gives_plain_dicts(case: Case) -> None:
    """The items are plain dicts.

    The shop stores them as JSON between requests.

    Hint: Use `item.model_dump(exclude_none=True)`.
    """
    turn = {"thinking": case.word("I need "), "text": case.word()}
    types = case.observe("reasoning, then words", turn=turn)["types"]
    expect(types, ["dict"] * len(types), "the type of each item")


@part.case(
    broken="f02bfad3",
    hints=[
        "Print `calls` just before the last line. What do its two entries have in common?",
        "Try `calls[0] is calls[1]`. How many dicts does the function ever make for calls?",
    ],
    takeaway="When the wire is right and the result is wrong, look for state that is shared.",
)
def streamed_calls(answer: Any, pieces: list[Json], size: int) -> Any:
    from openai.types.chat import ChatCompletionChunk

    head = {"id": "chunk", "object": "chat.completion.chunk", "created": 0, "model": GPT}
    groups = (pieces[at : at + size] for at in range(0, len(pieces), size))
    deltas = [{"role": "assistant"}, *({"tool_calls": group} for group in groups), {}]
    chunks = (head | {"choices": [{"index": 0, "delta": delta}]} for delta in deltas)
    return answer(map(ChatCompletionChunk.model_validate, chunks))


def expect_calls(case: Case, given: str, notes: list[str], take_turns: bool, size: int = 1) -> None:
    """Stream a call for each note, with `size` fragments in a chunk."""
    names = [case.word("tool_") for _ in range(2)]
    calls: list[Json] = [
        {"id": case.word("call_"), "name": names[at % 2], "arguments": {"note": note}}
        for at, note in enumerate(notes)
    ]
    rows = []
    for index, one in enumerate(calls):
        text = json.dumps(one["arguments"])
        row: list[Json] = [{"id": one["id"], "function": {"name": one["name"]}}]
        row += [{"function": {"arguments": text[at : at + 5]}} for at in range(0, len(text), 5)]
        rows.append([piece | {"index": index} for piece in row])
    groups = zip_longest(*reversed(rows)) if take_turns else rows
    pieces = [piece for group in groups for piece in group if piece]
    expect(case.observe(given, pieces=pieces, size=size), calls)


@streamed_calls.essential
def keeps_calls_apart(case: Case) -> None:
    """Each call has its own id, name and arguments, and they come in order of `index`.

    Only `index` says which call a fragment belongs to, and where that call stands.

    Hint: `setdefault` stores the very dict that you give it. Give it a new one each time.
    """
    notes = [case.word(), 'a }{ "b" \\          c', case.choice(CITIES)]
    expect_calls(case, "three calls, one after another", notes, take_turns=False)
    expect_calls(
        case, "three calls whose fragments take turns, index 2 first", notes, take_turns=True
    )


@streamed_calls.check
def copes_with_one_or_none(case: Case) -> None:
    """A stream with one call, or with none, still works.

    A repair must not break what was right before.

    Hint: A chunk's `tool_calls` can be `None`. Start with no calls at all.
    """
    expect_calls(case, "one call", [case.word()], take_turns=False)
    expect_calls(case, "no calls", [], take_turns=False)
    case.because("A chunk's `tool_calls` is a list, and an `index` is a number of any size.")
    given = "eleven calls with equal arguments, and several fragments in each chunk"
    expect_calls(case, given, [""] * 11, take_turns=True, size=11)


class Pipe(io.BytesIO):
    def close(self) -> None:
        """Stay readable: a text wrapper that an answer makes closes its buffer when it is dropped."""


@part.case(
    broken="0b951447",
    hints=[
        "The client sent UTF-8. Print `stdin.encoding`: how were those bytes read?",
        'A text stream has `.reconfigure(encoding="utf-8")`. There are two streams.',
    ],
    takeaway="Where bytes become text, name the encoding. The default differs between computers.",
)
def serve_notes(answer: Any, notes: list[str], result: str, code_page: str) -> Json:
    lines = [
        json.dumps({"id": n, "text": text}, ensure_ascii=False) for n, text in enumerate(notes)
    ]
    incoming, outgoing, saved = Pipe("\n".join([*lines, ""]).encode()), Pipe(), []
    stdin, stdout = (
        io.TextIOWrapper(pipe, code_page, "surrogateescape") for pipe in (incoming, outgoing)
    )

    def save(text: str) -> str:
        saved.append(text)
        return result

    answer(stdin, stdout, save)
    stdout.flush()
    return {"saved": saved, "replies": outgoing.getvalue().decode(errors="replace").splitlines()}


def try_pipes(case: Case, notes: list[str], result: str) -> None:
    for code_page in ("cp1252", "cp1251", "utf-8"):
        given = (
            f"pipes opened as {code_page}; the client sends {notes}, and `save` returns {result!r}"
        )
        seen = case.observe(given, notes=notes, result=result, code_page=code_page)
        expect(ascii(seen["saved"]), ascii(notes), "what `save` was given, with escapes")
        replies = [{"id": number, "result": result} for number in range(len(notes))]
        expect([from_json(line) for line in seen["replies"]], replies, "what the client reads")


@serve_notes.essential
def saves_what_was_sent(case: Case) -> None:
    """`save` gets the text that the client sent, on any computer.

    A garbled note raises no error, and stays garbled in the shop's records.

    Hint: Set the encoding of `stdin` before you read from it.
    """
    try_pipes(case, [case.word("Zoë "), f"палатка, 帐篷, {case.choice(CITIES)}"], "Saved.")


@serve_notes.check
def replies_in_utf8(case: Case) -> None:
    """The client can read a reply in any language.

    The pipe that goes out has an encoding too.

    Hint: Set the encoding of `stdout` too.
    """
    try_pipes(case, [case.word()], case.word("Réservé, запазено "))
    case.because("Only `\\n` ends a request. `splitlines` also cuts at characters inside a note.")
    try_pipes(case, [case.word(" Two\u2028lines ")], "Saved.")
