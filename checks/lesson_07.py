"""Checks and hints for 07_tool_design."""

import re
from base64 import b64encode
from datetime import date
from typing import Any

from labkit.checking import Case, Lesson, expect, require
from labkit.checking.helpers import refusal, require_descriptions, verdicts
from labkit.messages import Json

lesson = Lesson(
    "07_tool_design",
    imports=["httpx2", "jsonschema", "labkit.mock", "labkit.tools"],
)


@lesson.exercise(
    hints=[
        "The lesson's table has the three dicts that you need, in Anthropic's column.",
        "Write one `if` for each rule, in the order given, and return from each.",
    ],
    takeaway="Force the first call if you must, and always leave the model a turn in which to answer.",
)
def choice_for_step(answer: Any, arguments: list[Any]) -> Any:
    return answer(*arguments)


def expect_choice(case: Case, step: int, most: int, first: str | None, choice: Json) -> None:
    given = f"step={step}, max_steps={most}, first_tool={first!r}"
    expect(case.observe(given, arguments=[step, most, first]), choice)


@choice_for_step.essential
def forces_only_the_first(case: Case) -> None:
    """The first request forces the tool, and those in the middle leave the choice to the model.

    A model that is forced at every step can never answer.

    Hint: Forcing is `{"type": "tool", "name": ...}`, and only for `step == 1`.
    """
    name, most = case.word("get_"), case.randint(4, 9)
    expect_choice(case, 1, most, name, {"type": "tool", "name": name})
    for step in (2, most - 1):
        expect_choice(case, step, most, name, {"type": "auto"})


@choice_for_step.check
def forces_nothing_unasked(case: Case) -> None:
    """With no `first_tool`, the model decides from the start.

    Not every question needs a tool.

    Hint: Test `first_tool is not None` as well as the step.
    """
    expect_choice(case, 1, case.randint(2, 9), None, {"type": "auto"})


@choice_for_step.check
def ends_with_an_answer(case: Case) -> None:
    """The last request allows no call, even if it is also the first.

    No step is left in which the model could read a result.

    Hint: Test `step == max_steps` before anything else. The type is `"none"`.
    """
    for most in (case.randint(2, 9), 1):
        for name in (case.word("get_"), None):
            expect_choice(case, most, most, name, {"type": "none"})


@lesson.exercise(
    hints=[
        "The dict has four keys: `name`, `description`, `input_schema` and `input_examples`.",
        'A closed choice is `{"type": "string", "enum": [...], "description": ...}`.',
        'An example is only the arguments: `{"order_id": 1041, "reason": "unwanted"}`.',
    ],
    takeaway="Whatever the definition leaves out, the model has to guess.",
)
def return_definition(answer: Any, samples: list[Json] | None = None) -> Json:
    if (said := refusal(answer, "anthropic")) != "accepted":
        return {"said": said}
    tried = samples or answer.get("input_examples", [])
    return {"said": said, "tool": answer, "verdicts": verdicts(answer["input_schema"], tried)}


def try_definition(case: Case, given: str, samples: list[Json] | None = None) -> Any:
    seen = case.observe(given, samples=samples)
    require(seen["said"] == "accepted", "a definition that the API accepts", seen["said"])
    return seen


@return_definition.essential
def has_the_right_schema(case: Case) -> None:
    """The schema accepts good arguments and refuses bad ones.

    A rule that is only in a description cannot be enforced.

    Hint: Use `"integer"`, an `"enum"` of the three reasons, and a `required` list of two names.
    """
    good = {"order_id": case.randint(1000, 9999), "reason": "damaged"}
    right = [good, good | {"reason": "wrong_size"}, good | {"reason": "unwanted"}]
    right.append(good | {"collect_on": "2030-05-03"})
    wrong = [good | {"reason": case.word()}, good | {"order_id": 1.5}, good | {"collect_on": 3}]
    wrong += [good | {"order_id": "1042"}, good | {"reason": "late"}, good | {"reason": None}]
    wrong += [{key: value} for key, value in good.items()]
    samples = right + wrong
    seen = try_definition(case, "your definition", samples)
    for sample, verdict in zip(samples, seen["verdicts"], strict=True):
        wanted = "accepts" if sample in right else "refuses"
        expect(verdict, wanted, f"what your schema does with {sample}")
    reason = seen["tool"]["input_schema"].get("properties", {}).get("reason", {})
    others = [one for one in reason.get("enum", []) if one not in [r["reason"] for r in right]]
    if others:
        sample = good | {"reason": others[0]}
        (verdict,) = try_definition(case, "your definition", [sample])["verdicts"]
        expect(verdict, "refuses", f"what your schema does with {sample}")


@return_definition.check
def explains_itself(case: Case) -> None:
    """The name and the descriptions say what the tool is for.

    They are all that the model knows about it.

    Hint: Count the words of the description, and write `YYYY-MM-DD` in that of `collect_on`.
    """
    tool = try_definition(case, "your definition")["tool"]
    words, text = re.findall("[^_]+", tool["name"]), tool.get("description", "")
    require("return" in words and len(words) > 1, "a name such as verb_return", tool["name"])
    require(len(text.split()) >= 12, "a description of 12 words or more", text)
    require_descriptions(text, tool["input_schema"], ["order_id", "reason", "collect_on"])
    about = tool["input_schema"]["properties"]["collect_on"]["description"]
    require("YYYY-MM-DD" in about.upper(), "YYYY-MM-DD in the description of `collect_on`", about)


def is_date(text: Any) -> bool:
    try:
        return bool(date.fromisoformat(text).isoformat() == text)
    except (TypeError, ValueError):
        return False


@return_definition.check
def shows_examples(case: Case) -> None:
    """The examples are valid, and show the date both given and left out.

    A model copies what it is shown, mistakes included.

    Hint: `input_examples` stands beside `input_schema`. It is a list of dicts of arguments.
    """
    seen = try_definition(case, "your examples")
    examples = seen["tool"].get("input_examples", [])
    for example, verdict in zip(examples, seen["verdicts"], strict=True):
        require(verdict == "accepts", "an example that fits your schema", example)
    dates = [example["collect_on"] for example in examples if "collect_on" in example]
    wanted = "`input_examples` with one example that has `collect_on`, and one that does not"
    require(0 < len(dates) < len(examples), wanted, examples)
    for text in dates:
        require(is_date(text), "a real date as year, month and day, such as 2030-05-23", text)


@lesson.exercise(
    hints=[
        "The lesson's last code cell has the shapes of both blocks, and of the result.",
        "Find the media type first. Deal with the two errors, and then build the blocks.",
        '`b64encode` gives bytes. Add `.decode("ascii")` to get the string that JSON needs.',
    ],
    takeaway="A picture goes in a block of its own, with its true type, and only if it fits.",
)
def photo_result(answer: Any, call_id: str, data: list[int], caption: str, most: int) -> Any:
    return answer(call_id, bytes(data), caption, most)


STARTS = {"image/png": b"\x89PNG", "image/jpeg": b"\xff\xd8\xff"}


def try_photo(case: Case, data: bytes, most: int, caption: str = "A tent.") -> Any:
    call_id = case.word("toolu_")
    given = f"{len(data)} bytes that start {data[:6]!r}; max_bytes={most}"
    result = case.observe(given, call_id=call_id, data=list(data), caption=caption, most=most)
    require(isinstance(result, dict), "a tool_result block, as a dict", result)
    expect(result.get("type"), "tool_result", "type")
    expect(result.get("tool_use_id"), call_id, "tool_use_id")
    return result


def expect_complaint(result: Json, *words: str) -> None:
    expect(result.get("is_error"), True, "is_error")
    text = result.get("content")
    says_so = isinstance(text, str) and all(word in text.upper() for word in words)
    require(says_so, f"`content` as a string that has {' and '.join(words)} in it", text)


@photo_result.essential
def sends_caption_and_picture(case: Case) -> None:
    """A PNG or a JPEG goes in an image block, after its caption.

    As text, the same letters would cost many tokens and show the model nothing.

    Hint: The image's `source` has `type`, `media_type` and `data`. `b64encode` gives bytes, so
    `.decode()` them.
    """
    for kind, start in STARTS.items():
        data, caption = start + b"\xff" * 6 + case.randbytes(20), case.word("Photo ")
        result = try_photo(case, data, 500, caption)
        source = {"type": "base64", "media_type": kind, "data": b64encode(data).decode()}
        blocks = [{"type": "text", "text": caption}, {"type": "image", "source": source}]
        expect(result.get("content"), blocks, "content")
        require(not result.get("is_error"), "a result that is not an error", result)


@photo_result.check
def refuses_other_files(case: Case) -> None:
    """Anything else gives an error that names the two formats.

    The model can then ask the customer for a file that works.

    Hint: Use `data.startswith` with all the bytes that the exercise gives, and name both formats in
    the error.
    """
    nearly = (b"see \x89PNG", b"see \xff\xd8\xff", b"\xff\xd8\x00a", b"\x89PN!", b"?PNG")
    for data in (b"%PDF-" + case.randbytes(9), b"", *nearly):
        expect_complaint(try_photo(case, data, 500), "PNG", "JPEG")


@photo_result.check
def keeps_to_the_size(case: Case) -> None:
    """A photo of exactly `max_bytes` goes, and a longer one gives an error with the limit.

    A request that is too large fails as a whole.

    Hint: Compare `len(data) > max_bytes`, before you encode anything.
    """
    for start in STARTS.values():
        data = start + case.randbytes(case.randint(1030, 1090))
        result = try_photo(case, data, len(data))
        require(not result.get("is_error"), "a result that is not an error", result)
        expect_complaint(try_photo(case, data, len(data) - 1), str(len(data) - 1))


@lesson.exercise(
    hints=[
        "Define `read` and `write` inside `careful_notes`, and end with `return read, write`.",
        "Keep a dict `seen` beside them: for each name, the text that was last read or written.",
        "Refuse when `name in notes and seen.get(name) != notes[name]`.",
    ],
    takeaway="A write is safe when it replaces exactly what the writer last saw.",
)
def careful_notes(answer: Any, notes: Json, steps: list[list[str]]) -> Json:
    from labkit.tools import ToolError

    (read, write), (other_read, _) = answer(notes), answer(notes)
    moves = {"read": read, "write": write, "another pair reads": other_read}
    moves["someone else writes"] = notes.__setitem__
    outcomes = []
    for move, *arguments in steps:
        try:
            outcomes.append({"returned": moves[move](*arguments)})
        except ToolError as error:
            outcomes.append({"error": str(error)})
    return {"last": outcomes[-1], "notes": notes}


def try_notes(case: Case, notes: Json, *steps: list[str]) -> Any:
    told = "; ".join(f"{move}({', '.join(map(repr, rest))})" for move, *rest in steps)
    return case.observe(f"notes={notes}, then: {told}", notes=notes, steps=steps)


def expect_refused_write(seen: Json, notes: Json) -> None:
    expect(seen["notes"], notes, "the notes afterwards")
    told = re.search(r"\b(re|un)?read", seen["last"].get("error", ""), re.IGNORECASE)
    require(told, 'a ToolError that contains the word "read"', seen["last"])


@careful_notes.essential
def reads_then_writes(case: Case) -> None:
    """A note can be read, and then written.

    The honest way must stay open.

    Hint: Keep a dict of what was read, inside `careful_notes`, and add to it after a write too.
    """
    name, old, new = case.word("note-"), case.word("old "), case.word("new ")
    expect(try_notes(case, {name: old}, ["read", name])["last"], {"returned": old})
    seen = try_notes(case, {name: old}, ["read", name], ["write", name, new])
    expect(seen["notes"], {name: new}, "the notes afterwards")
    steps = [["read", name], ["read", "other"], ["write", name, "one"], ["write", name, new]]
    seen = try_notes(case, {name: "first", "other": old}, *steps)
    expect(seen["notes"], {name: new, "other": old}, "the notes afterwards")


@careful_notes.essential
def refuses_a_blind_write(case: Case) -> None:
    """A note that this pair has not read cannot be written.

    The model would wipe out what it has never seen.

    Hint: Make the dict inside `careful_notes`, so that each pair has its own, with one entry for
    each name.
    """
    a, b = case.word("a-"), case.word("b-")
    notes = dict.fromkeys([a, b], case.word())
    for before in ([], [["read", b]], [["another pair reads", a]]):
        expect_refused_write(try_notes(case, notes, *before, ["write", a, "mine"]), notes)


@careful_notes.check
def notices_a_change(case: Case) -> None:
    """A note that has changed since it was read must be read again.

    Otherwise the other person's edit is lost without a trace.

    Hint: Remember the *text* that was read, and compare it with `notes[name]` when a write comes.
    """
    name, theirs = case.word("note-"), case.word("theirs ")
    steps = [["read", name], ["someone else writes", name, theirs], ["write", name, "mine"]]
    expect_refused_write(try_notes(case, {name: "old"}, *steps), {name: theirs})
    expect_refused_write(try_notes(case, {name: "old"}, *steps, steps[2]), {name: theirs})
    seen = try_notes(case, {name: "old"}, *steps, steps[0], steps[2])
    expect(seen["notes"], {name: "mine"}, "the notes afterwards")
    case.because("Any change counts, however small.")
    for edited in ("old\n", "Old", ""):
        steps[1] = ["someone else writes", name, edited]
        expect_refused_write(try_notes(case, {name: "old"}, *steps), {name: edited})
    case.because("What counts is the text that this pair saw last, and not any earlier one.")
    steps = [["read", name], ["write", name, "one"], ["someone else writes", name, "old"]]
    seen = try_notes(case, {name: "old"}, *steps, ["write", name, "two"])
    expect_refused_write(seen, {name: "old"})


@careful_notes.check
def handles_new_notes(case: Case) -> None:
    """A missing note cannot be read, but it can be written, and written again.

    There is nothing to lose in a new note, or in text that the model wrote itself.

    Hint: After a write, remember the new text as if it had been read.
    """
    name = case.word("note-")
    last = try_notes(case, {}, ["read", name])["last"]
    require("error" in last, "a ToolError", last)
    seen = try_notes(case, {}, ["write", name, "one"], ["write", name, "two"])
    expect(seen["notes"], {name: "two"}, "the notes afterwards")
    case.because("Someone else's text is lost just the same if the model wrote the note first.")
    steps = [
        ["write", name, "one"],
        ["someone else writes", name, "theirs"],
        ["write", name, "two"],
    ]
    expect_refused_write(try_notes(case, {}, *steps), {name: "theirs"})
    case.because("An empty note is not a missing note. Test with `in`.")
    empty = {name: ""}
    expect(try_notes(case, empty, ["read", name])["last"], {"returned": ""})
    expect_refused_write(try_notes(case, empty, ["write", name, "mine"]), empty)
    seen = try_notes(case, empty, ["read", name], ["write", name, "mine"])
    expect(seen["notes"], {name: "mine"}, "the notes afterwards")
    seen = try_notes(case, {}, ["write", name, ""], ["write", name, " Two\n"])
    expect(seen["notes"], {name: " Two\n"}, "the notes afterwards")
    seen = try_notes(case, {name: "old"}, ["read", name], ["write", name, ""])
    expect(seen["notes"], empty, "the notes afterwards")
    case.because("Other people add notes too, so look in `notes` at every call.")
    added = ["someone else writes", name, "theirs"]
    expect(try_notes(case, {}, added, ["read", name])["last"], {"returned": "theirs"})
    seen = try_notes(case, {}, ["read", name], added, ["write", name, "mine"])
    expect_refused_write(seen, {name: "theirs"})


@lesson.exercise(
    hints=[
        "Collect names in a set. The newly required ones are one set minus another.",
        'Go through `old["properties"]`, and compare each with the one of the same name in `new`, if any.',
        "For two objects, call your own function on them, and put the name and a dot before each result.",
    ],
    takeaway="A schema may grow wider under its old name, but never narrower.",
)
def breaking_changes(answer: Any, old: Json, new: Json) -> Any:
    return answer(old, new)


TEXT, WHOLE, NUMBER = {"type": "string"}, {"type": "integer"}, {"type": "number"}


def holding(properties: Json, *required: str) -> Json:
    schema = {"type": "object", "properties": properties}
    return schema | {"required": list(required)} if required else schema


def expect_broken(case: Case, old: Json, new: Json, *names: str) -> None:
    expect(case.observe(f"old={old}\nnew={new}", old=old, new=new), sorted(names))


@breaking_changes.essential
def sees_what_is_gone(case: Case) -> None:
    """A parameter that is gone breaks, and a new optional one does not.

    Old calls may send the first, and need not send the second.

    Hint: Go through the *old* properties, and look each one up in the new.
    """
    a, b, c = (case.word(letter) for letter in "abc")
    many = [case.word(letter) for letter in "zyxwvut"]
    expect_broken(case, holding(dict.fromkeys(many, TEXT)), holding({}), *many)
    expect_broken(case, holding({c: TEXT, b: TEXT, a: TEXT}), holding({b: TEXT}), a, c)
    expect_broken(case, holding({a: TEXT}), holding({a: TEXT | {"description": "New."}, b: TEXT}))


@breaking_changes.check
def sees_what_is_required(case: Case) -> None:
    """A parameter breaks when it becomes required, and is listed once.

    Old calls may have left it out.

    Hint: Subtract the old set of required names from the new one. A set also removes doubles.
    """
    a, b = case.word("a"), case.word("b")
    expect_broken(case, holding({a: TEXT}), holding({a: TEXT, b: TEXT}, a, b), a, b)
    expect_broken(case, holding({a: TEXT, b: TEXT}, a, b), holding({a: TEXT, b: TEXT}, a))
    expect_broken(case, holding({a: TEXT}), holding({a: WHOLE}, a), a)
    preset = TEXT | {"default": "M"}
    expect_broken(case, holding({a: preset}), holding({a: preset, b: preset}, a, b), a, b)
    case.because(
        "A parameter that was required all along, or no longer is, can break in other ways."
    )
    expect_broken(case, holding({a: TEXT, b: TEXT}, a, b), holding({a: WHOLE}, a), a, b)


@breaking_changes.check
def compares_types_and_enums(case: Case) -> None:
    """A narrower type or enum breaks, and a wider one does not.

    What matters is whether every old value is still allowed.

    Hint: Test the type and the enum separately. The old enum must be a subset of the new.
    """
    name = case.word()
    listed = {"enum": [1, 2]}
    expect_broken(case, holding({name: WHOLE}), holding({name: NUMBER | listed}), name)
    expect_broken(case, holding({name: WHOLE | listed}), holding({name: WHOLE | {"enum": [2, 1]}}))
    expect_broken(
        case, holding({name: WHOLE | {"enum": [0, 1, 2]}}), holding({name: WHOLE | listed}), name
    )
    few, more, other = (TEXT | {"enum": list(sizes)} for sizes in ("SM", "LMS", "LMX"))
    for narrow, wide in ((WHOLE, NUMBER), (few, more), (few, TEXT)):
        expect_broken(case, holding({name: narrow}), holding({name: wide}))
        expect_broken(case, holding({name: wide}), holding({name: narrow}), name)
    for old, new in (
        (few, other),
        (TEXT, NUMBER),
        (WHOLE, TEXT),
        (holding({}), TEXT),
        (TEXT, holding({})),
    ):
        expect_broken(case, holding({name: old}), holding({name: new}), name)


@breaking_changes.check
def looks_inside_objects(case: Case) -> None:
    """A break inside an object is named by its path.

    The whole call fails, however deep the cause.

    Hint: When both are objects, call your function on them, and put the name and a dot before each
    result.
    """
    a, b, c = (case.word(letter) for letter in "abc")
    old, new = (holding({a: holding({b: holding({c: kind})})}) for kind in (TEXT, WHOLE))
    expect_broken(case, old, new, f"{a}.{b}.{c}")
    expect_broken(case, old, old)
    expect_broken(case, old, new | {"required": [a]}, a, f"{a}.{b}.{c}")
    inner = holding({b: TEXT, c: TEXT})
    expect_broken(
        case, holding({a: inner}), holding({a: holding({b: TEXT}, b)}), f"{a}.{b}", f"{a}.{c}"
    )
    expect_broken(case, holding({a: inner}), holding({}), a)
    expect_broken(case, holding({}), holding({a: holding({b: TEXT}, b)}))
    old, new = (
        holding({c: holding({a: kind}), b: kind, a: holding({c: kind})}) for kind in (TEXT, WHOLE)
    )
    expect_broken(case, old, new, f"{a}.{c}", b, f"{c}.{a}")
