from tests.answers import Answers

ANSWERS = {
    "ticket_line": Answers(
        """
        def ticket_line(r):
            for item in r.output:
                for part in getattr(item, "content", None) or []:
                    if hasattr(part, "refusal"):
                        return "Refused: " + part.refusal
            return r.output_parsed.topic if r.status == "completed" else "Unfinished"
        """,
        [
            ("gives_the_topic", "r.output_parsed.topic", "r.output_text"),
            ("reports_a_refusal", "in r.output:", "in r.output[:1]:"),
            ("reports_a_refusal", "in r.output:", "in r.output[-1:]:"),
            ("reports_a_refusal", "or []:", "and item.content[:1] or []:"),
            ("reports_a_refusal", "or []:", "and item.content[-1:] or []:"),
            ("gives_the_topic", 'getattr(item, "content", None) or []', "item.content"),
            ("reports_a_refusal", '"refusal"):', '"refusal") and r.status != "completed":'),
            ("distrusts_the_unfinished", '== "completed"', '!= "incomplete"'),
            ("reports_a_refusal", 'getattr(item, "content", None) or []', "item.content or []"),
            (
                "distrusts_the_unfinished",
                "return r.output_parsed.topic if",
                "topic = r.output_parsed.topic\n    return topic if",
            ),
            ("reports_a_refusal", '"refusal"):', '"refusal") and not r.output_parsed:'),
        ],
    ),
    "Shipment": Answers(
        """
        from typing import Optional, Union
        from pydantic import create_model as make
        A = make("A", kind=(Literal["home"], ...), street=(str, ...))
        B = make("B", kind=(Literal["locker"], ...), number=(int, ...))
        L = make("L", sku=(str, ...), quantity=(int, Field(ge=1)))
        Shipment = make("Shipment", phone=(Optional[str], None), lines=(list[L], ...),
                        route=(Union[B, A], ...))
        """,
        [
            ("reads_both_routes", "Union[B, A]", "A"),
            ("reads_both_routes", "list[L]", "list[dict]"),
            ("allows_no_phone", "(Optional[str], None)", "(str, ...)"),
            ("refuses_mixed_routes", 'Literal["home"]', "str"),
            ("refuses_mixed_routes", '["home"], ...', '["home"], "home"'),
            ("refuses_bad_lines", "quantity=(int", "quantity=(float"),
            ("refuses_bad_lines", "sku=(str", "sku=(Optional[str]"),
            ("refuses_mixed_routes", "number=(int", "number=(Optional[int]"),
        ],
    ),
    "parse_with_room": Answers(
        """
        def parse_with_room(client, text, shape, room=200):
            from anthropic import transform_schema
            r = client.messages.create(
                model=CLAUDE, max_tokens=room, messages=[dict(role="user", content="Read: " + text)],
                output_config=dict(format=dict(type="json_schema", schema=transform_schema(shape))))
            if r.stop_reason == "end_turn":
                try:
                    return shape(**json.loads(r.content[-1].text))
                except ValueError:
                    pass
            if r.stop_reason == "max_tokens" and room < 800:
                return parse_with_room(client, text, shape, room * 2)
        """,
        [
            ("returns_an_instance", "shape(**", "dict(**"),
            ("returns_an_instance", "content[-1]", "content[0]"),
            ("doubles_the_room", "room < 800", "room <= 800"),
            ("doubles_the_room", "text, shape, room * 2", 'text + " Be brief.", shape, room * 2'),
            ("does_not_repeat_in_vain", "except ValueError", "except ValidationError"),
            ("does_not_repeat_in_vain", 'r.stop_reason == "max_tokens" and ', ""),
            ("does_not_repeat_in_vain", '== "end_turn"', '!= "max_tokens"'),
            ("doubles_the_room", '== "end_turn"', '== "end_turn" or room == 800'),
        ],
    ),
    "quoted_topic": Answers(
        """
        def quoted_topic(client, email):
            import instructor
            class Found(BaseModel):
                quote: str
                topic: str
                def model_post_init(self, context):
                    if email.find(self.quote) < 0 or not self.quote.split():
                        raise ValueError("Exact words, please")
            try:
                return instructor.from_openai(client, mode=instructor.Mode.JSON).create(
                    model=GPT_CHAT, response_model=Found, max_retries=1,
                    messages=[dict(role="user", content=email)])
            except Exception:
                return None
        """,
        [
            ("accepts_a_true_quote", "email.find(self.quote) < 0", "email != self.quote"),
            ("asks_again", " or not self.quote.split()", ""),
            ("asks_again", "Exact words, please", "No"),
            ("asks_again", "quote: str", "quote: str = email"),
            ("gives_up_after_two", "max_retries=1", "max_retries=2"),
            ("asks_again", "topic: str", 'topic: str = ""'),
            ("asks_again", "topic: str", "topic: str | None"),
            ("asks_again", "email.find(", '" ".join(email.split()).find('),
        ],
    ),
    "product_cards": Answers(
        """
        class Picks(BaseModel):
            skus: list[str]
            headline: str
        def product_cards(client, question, definition, search):
            items = [dict(role="developer", content="Pick."), dict(role="user", content=question)]
            rows = []
            for step in range(4):
                try:
                    r = client.responses.parse(
                        model=GPT, input=items, tools=[definition], text_format=Picks)
                except ValidationError:
                    return None
                if r.status != "completed":
                    return None
                if p := r.output_parsed:
                    known = {row["sku"]: row for row in rows}
                    return dict(headline=p.headline, products=[known[s] for s in p.skus if s in known])
                items += r.output
                for c in (one for one in r.output if one.type == 'function_call'):
                    new = search(**json.loads(c.arguments))
                    rows += new
                    items.append(
                        dict(type="function_call_output", call_id=c.call_id, output=json.dumps(new)))
        """,
        [
            ("shows_the_chosen_products", "rows += new", "rows = new"),
            ("asks_for_both", "tools=[definition]", "tools=[] if step else [definition]"),
            ("asks_for_both", "+= r.output", '+= [i for i in r.output if i.type != "reasoning"]'),
            (
                "knows_when_to_stop",
                "r.output_parsed:",
                "r.output_text and Picks(**json.loads(r.output_text)):",
            ),
            ("drops_inventions", " if s in known", ""),
            ("knows_when_to_stop", '!= "completed"', '== "incomplete"'),
            ("knows_when_to_stop", "range(4)", "range(5)"),
            ("asks_for_both", "+= r.output", '+= [i for i in r.output if i.type != "message"]'),
            ("drops_inventions", "json.dumps(new)", 'json.dumps(new) if new else "Nothing"'),
            ("drops_inventions", "rows = []", 'rows = globals().setdefault("ROWS", [])'),
        ],
    ),
}
