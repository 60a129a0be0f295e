"""Checks and hints for 08_structured_output."""

import json
from typing import Any

from labkit.checking import Case, Lesson, expect, require
from labkit.checking.helpers import expect_model, from_json, results_sent, scripted
from labkit.messages import Json
from labkit.models import CLAUDE, GPT, GPT_CHAT

lesson = Lesson("08_structured_output", imports=["anthropic", "openai", "instructor.core"])


@lesson.exercise(
    hints=[
        "Use two loops: over `response.output`, and over the `content` of each message in it.",
        "After the loops, test the status. Only then read `response.output_parsed.topic`.",
    ],
    takeaway="Find out how a reply ended before you use what is in it.",
)
def ticket_line(
    answer: Any, turn: Json, status: str | None = None, buried: bool = False, empty: bool = False
) -> Any:
    from openai.types.responses import ParsedResponseFunctionToolCall, ParsedResponseOutputText
    from pydantic import create_model

    from labkit.clients import openai_client

    shape = create_model("Ticket", topic=(str, ...))
    client = openai_client(scripted([turn]))
    response = client.responses.parse(model=GPT, input="An email.", text_format=shape)
    for item in response.output:
        if item.type == "reasoning":
            item.content = None  # As the real API leaves it.
    if buried:
        message: Any = response.output[-1]
        words = ParsedResponseOutputText[Any](
            type="output_text",
            text='{"topic": "other"}',
            annotations=[],
            parsed=shape(topic="other"),
        )
        other = message.model_copy(update={"content": [words]})
        asked = ParsedResponseFunctionToolCall(
            type="function_call", call_id="call_1", name="get_order", arguments="{}"
        )
        response.output[-1:] = [asked, other, message, other]
        message.content = [words, *message.content, words]
    if empty:
        response.output.clear()
    return answer(response.model_copy(update={"status": status or response.status}))


@ticket_line.essential
def gives_the_topic(case: Case) -> None:
    """A completed response gives its topic.

    That is the ordinary case, with or without a reasoning item in front.

    Hint: The parsed object is `response.output_parsed`. Skip items whose `type` is not `"message"`.
    """
    for thinking in ("", "Let me see."):
        topic = case.word("Topic ")
        turn = {"text": json.dumps({"topic": topic}), "thinking": thinking}
        given = f"a response with {turn['text']}{', after reasoning' if thinking else ''}"
        expect(case.observe(given, turn=turn), topic)


@ticket_line.check
def reports_a_refusal(case: Case) -> None:
    """A refusal is reported in its own words, whatever the status.

    `output_parsed` is then `None`, and does not say why.

    Hint: Use two loops, over the messages and over their parts, and do it before you look at the
    status.
    """
    for thinking, status in (("", "completed"), ("Let me see.", "incomplete")):
        words = f"I cannot help with {case.word()}."
        turn = {"text": words, "stop": "refusal", "thinking": thinking}
        given = f"a refusal{', after reasoning' if thinking else ''}, with the status {status}"
        expect(case.observe(given, turn=turn, status=status), f"Refused: {words}")
    case.because("A refusal comes first wherever it is, even if there is a parsed object too.")
    given = "a call and three messages; the parts of the second are parsed text, a refusal, and more text"
    expect(case.observe(given, turn=turn, buried=True, status="completed"), f"Refused: {words}")


@ticket_line.check
def distrusts_the_unfinished(case: Case) -> None:
    """A response that is not completed gives "Unfinished".

    Text that happens to parse is not yet an answer.

    Hint: Test `status != "completed"`, and not for one bad status.
    """
    turn = {"text": json.dumps({"topic": case.word()})}
    for status in ("incomplete", "failed", "cancelled", "in_progress", "queued"):
        given = f"a response with a parsed object, and the status {status}"
        expect(case.observe(given, turn=turn, status=status), "Unfinished")
    case.because("An unfinished response may have no output at all, and so no parsed object.")
    given = "a response with no output, and the status incomplete"
    expect(case.observe(given, turn=turn, status="incomplete", empty=True), "Unfinished")


@lesson.exercise(
    hints=[
        "You need four classes: a line, the two kinds of route, and `Shipment` itself.",
        'Give each route a fixed `kind`, as in `kind: Literal["home"]`, and join the two with `|`.',
    ],
    takeaway="A good shape has room for every true answer, and none for nonsense.",
)
def Shipment(answer: Any, value: Json) -> Any:
    from pydantic import ValidationError

    from labkit.clients import openai_client

    client = openai_client(scripted([{"text": json.dumps(value)}]))
    try:
        parsed: Any = client.responses.parse(model=GPT, input="Ship it.", text_format=answer)
    except ValidationError as error:
        return f"refused: {error.errors()[0]['msg']}, at {error.errors()[0]['loc']}"
    return parsed.output_parsed.model_dump(mode="json")


def try_shipment(case: Case, valid: bool, **changes: Any) -> None:
    lines = [{"sku": case.word("SKU-"), "quantity": case.randint(1, 9)} for _ in range(2)]
    home = {"kind": "home", "street": case.word("Street ")}
    value = {"lines": lines, "route": home, "phone": "555 0100"} | changes
    value = {key: one for key, one in value.items() if one is not ...}
    got = case.observe(f"a model that answers {json.dumps(value)}", value=value)
    if valid:
        expect(got, value, "what `parse` made of it")
    else:
        require(isinstance(got, str), "a ValidationError", got)


@Shipment.essential
def reads_both_routes(case: Case) -> None:
    """OpenAI accepts the class, and both routes come through whole.

    A field that the class does not name is dropped.

    Hint: Write a class for a line and one for each route. The type of `route` is the two joined
    with `|`.
    """
    try_shipment(case, True)
    try_shipment(case, True, route={"kind": "locker", "number": case.randint(1, 99)})


@Shipment.check
def allows_no_phone(case: Case) -> None:
    """The phone may be `None`, and nothing else may be missing.

    A model that cannot say "none" has to invent a number.

    Hint: The type of `phone` is `str | None`. Give the other fields no default.
    """
    try_shipment(case, True, phone=None)
    for name in ("lines", "route"):
        try_shipment(case, False, **{name: ...})
    try_shipment(case, False, route=None)
    try_shipment(case, False, lines=None)
    try_shipment(case, False, phone=5550100)


@Shipment.check
def refuses_mixed_routes(case: Case) -> None:
    """A route has one of the two kinds, with the details of that kind.

    The driver needs all of it, so no field of a route has a default, not even `kind`.

    Hint: In each route's class, write `kind: Literal["..."]` with no default.
    """
    try_shipment(case, False, route={"street": case.word()})
    try_shipment(case, False, route={"number": 7})
    try_shipment(case, False, route={"kind": "locker", "street": case.word()})
    try_shipment(case, False, route={"kind": "home", "number": 7})
    try_shipment(case, False, route={"kind": "locker", "number": "seven"})
    try_shipment(case, False, route={"kind": case.word(), "street": "High Street", "number": 7})
    for route in (
        {"kind": "home"},
        {"kind": "home", "street": None},
        {"kind": "home", "street": 7},
        {"kind": "locker"},
        {"kind": "locker", "number": None},
        {"kind": "locker", "number": 1.5},
    ):
        try_shipment(case, False, route=route)


@Shipment.check
def refuses_bad_lines(case: Case) -> None:
    """Each line has a sku and a whole quantity.

    The warehouse needs both.

    Hint: Give a line its own class, with `sku: str` and `quantity: int`.
    """
    sku = case.word("SKU-")
    for line in (
        {"sku": sku},
        {"quantity": 2},
        {"sku": sku, "quantity": 1.5},
        {"sku": 7, "quantity": 1},
        {"sku": None, "quantity": 1},
        {"sku": sku, "quantity": None},
        {"sku": sku, "quantity": "two"},
    ):
        try_shipment(case, False, lines=[line])


@lesson.exercise(
    hints=[
        'Use `create`, as at the end of the lesson\'s section "When there is no object".',
        "Loop over `(200, 400, 800)`, and leave the loop unless the stop reason is `max_tokens`.",
        "Join the text blocks, and put `shape.model_validate_json(...)` in a `try`.",
    ],
    takeaway="The stop reason says whether another try can help. The text does not.",
)
def parse_with_room(answer: Any, text: str, turns: list[Json], field: str) -> Json:
    from pydantic import Field, create_model

    from labkit.clients import anthropic_client

    fields: Json = {field: (int, Field(ge=1))}
    mock, shape = scripted(turns), create_model("Count", **fields)
    got = answer(anthropic_client(mock), text, shape)
    prompts = [exchange.prompt for exchange in mock.exchanges if exchange.prompt]
    return {
        "returned": got if got is None or isinstance(got, shape) else f"a {type(got).__name__}",
        "models": [request["model"] for request in mock.requests],
        "max_tokens": [request["max_tokens"] for request in mock.requests],
        "asked": [
            text in p.system + "".join(message.text for message in p.messages)
            and field in str(p.output_schema)
            for p in prompts
        ],
        "messages": [request["messages"] for request in mock.requests],
    }


def expect_room(
    case: Case, stops: list[str], succeeds: bool, count: int = 3, text: str = "", cut: bool = True
) -> None:
    field = case.word("count_")
    whole = text or json.dumps({field: count})
    said = {"length": whole[:-3] if cut else whole, "refusal": "No."}
    turns = [{"stop": s, "text": said.get(s, whole), "thinking": "Hm."} for s in stops]
    names = {
        "end": f"{whole} and end_turn",
        "length": "max_tokens" if cut else f"{whole} and max_tokens",
    }
    names["schema_failed"] = "schema_enforcement_failed"
    given = f"a shape whose {field} is at least 1; replies that think, then end in: "
    given += ", ".join(names.get(stop, stop) for stop in stops)
    seen = case.observe(given, text=case.word("Email "), turns=turns, field=field)
    expect(seen["max_tokens"], [200, 400, 800][: len(stops)], "max_tokens in your requests")
    wanted = "each request to hold the text, and the schema of `shape`"
    require(all(seen["asked"]), wanted, seen["asked"])
    expect(seen["messages"][-1], seen["messages"][0], "the messages of your last request")
    expect(seen["models"], [CLAUDE] * len(stops), "the model in your requests")
    returned = {field: count} if succeeds else None
    expect(seen["returned"], returned, "what you returned (an instance shows as its fields)")


@parse_with_room.essential
def returns_an_instance(case: Case) -> None:
    """A finished reply gives an instance of the shape.

    The rest of the program relies on fields that were validated.

    Hint: Join the blocks whose type is `"text"`, and pass that to `shape.model_validate_json`.
    """
    expect_room(case, ["end"], True, case.randint(1, 99))


@parse_with_room.check
def doubles_the_room(case: Case) -> None:
    """A reply that was cut off is asked for again with twice the room, up to 800.

    More room can cure a cut, but without a ceiling the cost has none either.

    Hint: Loop over `(200, 400, 800)`, and do not add anything to the messages.
    """
    expect_room(case, ["length", "end"], True)
    expect_room(case, ["length", "length", "end"], True)
    expect_room(case, ["length"] * 3, False)
    case.because(
        "A reply that stops on `max_tokens` is unfinished, even if its text happens to parse."
    )
    expect_room(case, ["length"] * 3, False, cut=False)


@parse_with_room.check
def does_not_repeat_in_vain(case: Case) -> None:
    """Other stop reasons and invalid values give `None` at once.

    More room would cure none of these.

    Hint: Go on only after `max_tokens`, parse only after `end_turn`, and catch `ValidationError`.
    """
    expect_room(case, ["refusal"], False)
    expect_room(case, ["length", "schema_failed"], False)
    expect_room(case, ["stop_sequence"], False)
    expect_room(case, ["end"], False, count=0)
    case.because("Text that is not JSON does not validate either.")
    expect_room(case, ["end"], False, text="Three")


@lesson.exercise(
    hints=[
        "Start from `KnownTicket` in the lesson. A validator raises `ValueError`, or returns the value.",
        "`max_retries=2` made three requests in the lesson.",
        "Catch `InstructorRetryException`, from `instructor.core`.",
    ],
    takeaway="A validator can check an answer against its source, which no schema can.",
)
def quoted_topic(answer: Any, email: str, replies: list[Json]) -> Json:
    from labkit.clients import openai_client
    from labkit.mock import Call, Mock
    from labkit.mock.conversation import Prompt

    def reply(prompt: Prompt) -> Call | str:
        fields = replies[min(len(mock.requests), len(replies)) - 1]
        return Call(prompt.tools[0].name, fields) if prompt.tools else json.dumps(fields)

    mock: Mock = Mock([reply] * 10)
    got = answer(openai_client(mock), email)
    return {
        "returned": got,
        "sent": [json.dumps(one["messages"]) for one in mock.requests],
        "first": mock.requests[:1],
    }


def try_quotes(case: Case, *quotes: str) -> tuple[Any, Json]:
    """What was seen, and the model's last reply."""
    email = f"The pole is bent.  My code is {case.word()}."
    replies = [{"topic": case.word("topic "), "quote": quote} for quote in quotes]
    given = f"the email {email!r}, and a model that quotes {', then '.join(map(repr, quotes))}"
    seen = case.observe(given, email=email, replies=replies)
    require(seen["sent"] and email in seen["sent"][0], "a request with the email", seen["sent"])
    return seen, replies[-1]


@quoted_topic.essential
def accepts_a_true_quote(case: Case) -> None:
    """A quote that is in the email is accepted at once.

    A good answer should cost one request.

    Hint: Send the email as the user's message, and pass your class as `response_model`.
    """
    seen, last = try_quotes(case, "pole is bent")
    expect(seen["returned"], last, "the fields of what you returned")
    expect(len(seen["sent"]), 1, "the number of requests")
    expect_model(case, seen["first"][0], GPT_CHAT)


@quoted_topic.check
def asks_again(case: Case) -> None:
    """A false or blank quote goes back to the model, with the reason.

    Neither is evidence, and the model needs to know what to change.

    Hint: In a `field_validator`, raise `ValueError` if `quote.strip()` is empty or `quote not in
    email`.
    """
    for bad in ("The pole snapped.", "POLE IS BENT", "bent pole", " The pole", "bent. My", "", " "):
        seen, last = try_quotes(case, bad, "The pole")
        expect(seen["returned"], last, "the fields of what you returned")
        told = "exact words" in seen["sent"][-1].lower()
        require(told, 'an error with "exact words" in the second request', seen["sent"][-1])
    case.because("Both fields are required strings, so neither may have a default or be `None`.")
    good = {"topic": "damage", "quote": "bent"}
    for lacking in ({"topic": "other"}, {"quote": "It is"}, {"topic": None, "quote": "It is"}):
        given = f"the email 'It is bent.', and a model that answers {lacking}, then {good}"
        seen = case.observe(given, email="It is bent.", replies=[lacking, good])
        expect(seen["returned"], good, "the fields of what you returned")


@quoted_topic.check
def gives_up_after_two(case: Case) -> None:
    """After two bad quotes it returns `None`.

    Every retry is paid for.

    Hint: `max_retries=1` makes two requests. Catch `InstructorRetryException`.
    """
    seen, _ = try_quotes(case, "It leaks.", "It tore.", "pole is bent")
    expect(len(seen["sent"]), 2, "the number of requests")
    expect(seen["returned"], None, "what you returned")


@lesson.exercise(
    hints=[
        'The format goes in `text={"format": {...}}`, as in the lesson\'s "Third try".',
        "Append `response.output` to the history, then for each call "
        '`{"type": "function_call_output", "call_id": ..., "output": ...}`.',
        "Before the loop, make a dict from sku to product. Add the rows of every search to it.",
    ],
    takeaway="Let the model choose, and let your code supply the facts.",
)
def product_cards(answer: Any, turns: list[Json], shelves: Json) -> Json:
    from labkit.clients import openai_client

    schema = {"type": "object", "properties": {"word": {"type": "string"}}, "required": ["word"]}
    definition = {"type": "function", "name": "search", "description": "Find products."}
    parameters = schema | {"additionalProperties": False}
    ready = definition | {"parameters": parameters, "strict": True}
    mock = scripted(turns)
    got = answer(openai_client(mock), "What do I need?", ready, lambda word: shelves[word])
    return {
        "returned": got,
        "results": [result["content"] for result in results_sent(mock)],
        "last": mock.requests[-1] if mock.requests else {},
        "tools": [bool(request.get("tools")) for request in mock.requests],
        "formats": [request.get("text", {}).get("format", {}) for request in mock.requests],
    }


def shelves_of(case: Case) -> Json:
    return {
        word: [{"sku": case.word(f"{word}-{n}"), "price": case.randint(5, 200)} for n in range(2)]
        for word in ("tent", "lamp", "mug")
    }


def searches(*words: str) -> Json:
    return {"calls": [["search", {"word": word}] for word in words]}


def picks(headline: str, *skus: str) -> Json:
    return {"text": json.dumps({"headline": headline, "skus": skus})}


@product_cards.essential
def shows_the_chosen_products(case: Case) -> None:
    """The card has the model's choices, in its order, with the facts from any of the searches.

    The model chooses from the results that you send it, even those of several steps ago.

    Hint: Keep one dict from sku to product, and add the rows of every search to it.
    """
    shelves, headline = shelves_of(case), case.word("Try ")
    chosen = [shelves["mug"][1], shelves["tent"][0], shelves["lamp"][1]]
    turns = [
        searches("tent"),
        searches("lamp", "mug"),
        picks(headline, *(p["sku"] for p in chosen)),
    ]
    given = f"one search, then two at once, then {turns[-1]['text']}"
    seen = case.observe(given, turns=turns, shelves=shelves)
    results = [from_json(result) for result in seen["results"]]
    expect(results, list(shelves.values()), "the results in your last request")
    expect(seen["returned"], {"headline": headline, "products": chosen}, "what you returned")


@product_cards.check
def asks_for_both(case: Case) -> None:
    """Every request has the tool, the strict format and the whole history.

    You cannot know beforehand which request will bring the answer.

    Hint: Pass `tools` and `text={"format": ...}` in the one request inside your loop. Add all of
    `response.output` to the history.
    """
    first = searches("tent") | picks("Still looking") | {"thinking": "Tents first."}
    turns = [first, searches("lamp"), picks("None fits.")]
    given = "reasoning, a message and a search, then another search, then an answer"
    seen = case.observe(given, turns=turns, shelves=shelves_of(case))
    expect(seen["tools"], [True] * 3, "whether each request offered the tool")
    for shape in seen["formats"]:
        require(shape.get("strict") is True, 'a format with "strict": True', shape)
        types = {name: one.get("type") for name, one in shape["schema"]["properties"].items()}
        expect(types, {"headline": "string", "skus": "array"}, "the fields of your format")
        expect(shape["schema"]["properties"]["skus"]["items"].get("type"), "string", "a sku's type")
    case.because("The model remembers nothing. It needs the question, and all that it wrote.")
    history = seen["last"]["input"]
    require("What do I need?" in json.dumps(history), "the question in your last request", history)
    kinds = [item.get("type", "message") for item in history]
    require("reasoning" in kinds, "the reasoning item in your last request", kinds)
    require(
        "Still looking" in json.dumps(history), "the model's message in your last request", kinds
    )
    expect_model(case, seen["last"], GPT)


@product_cards.check
def drops_inventions(case: Case) -> None:
    """A sku that no search returned is left out.

    A well-formed sku can still be made up.

    Hint: Keep a sku only if it is in your dict of results.
    """
    shelves = shelves_of(case)
    real = shelves["tent"][1]
    turns = [searches("tent"), picks("Two tents", case.word("made-up-"), real["sku"])]
    seen = case.observe(f"a search, then {turns[-1]['text']}", turns=turns, shelves=shelves)
    expect(seen["returned"], {"headline": "Two tents", "products": [real]}, "what you returned")
    case.because(
        "Only this run's searches count. One that finds nothing is still answered in JSON."
    )
    turns = [searches("tent"), picks("A tent", real["sku"])]
    given = f"a new run, with a search that finds nothing, then {turns[-1]['text']}"
    seen = case.observe(given, turns=turns, shelves={"tent": []})
    expect([from_json(result) for result in seen["results"]], [[]], "the results that you sent")
    expect(seen["returned"], {"headline": "A tent", "products": []}, "what you returned")


@product_cards.check
def knows_when_to_stop(case: Case) -> None:
    """A response that is not completed gives `None`, and so do four requests with no answer.

    There is no card to show. Note that `parse` raises on cut-off JSON, where `create` does not.

    Hint: Use `for _ in range(4)`, and test the status before you parse anything.
    """
    shelves = shelves_of(case)
    for given, turn, requests in (
        ("a failed response", picks("Tents") | {"stop": "schema_failed"}, 1),
        ("a response that was cut off", {"text": '{"headline": "Te', "stop": "length"}, 1),
        ("a search in a response that was cut off", searches("tent") | {"stop": "length"}, 1),
        ("a model that searches for ever", searches("tent"), 4),
    ):
        seen = case.observe(given, turns=[turn], shelves=shelves)
        expect(seen["returned"], None, "what you returned")
        expect(len(seen["tools"]), requests, "the number of requests")
    case.because("The fourth request may still bring the answer.")
    turns = [*[searches("tent")] * 3, picks("At last")]
    seen = case.observe("three searches, then an answer", turns=turns, shelves=shelves)
    expect(seen["returned"], {"headline": "At last", "products": []}, "what you returned")
    case.because("A response that has a call is not the answer, even if it also has text.")
    turns = [searches("tent") | picks("Not yet"), picks("Now")]
    given = f"{turns[0]['text']} together with a search, then {turns[1]['text']}"
    seen = case.observe(given, turns=turns, shelves=shelves)
    expect(seen["returned"], {"headline": "Now", "products": []}, "what you returned")
