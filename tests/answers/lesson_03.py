from tests.answers import Answers

ANSWERS = {
    "address_tool": Answers(
        """
        def closed(**fields):
            return dict(type="object", properties=fields, required=[*fields], additionalProperties=False)
        floor = {"anyOf": [{"type": "null"}, {"type": "string"}]}
        address_tool = dict(type="function", strict=True, name="change_address", parameters=closed(
            address=closed(city={"type": "string"}, floor=floor), order_id={"type": "integer"}))
        """,
        [
            ("is_accepted_as_strict", "strict=True, ", ""),
            ("is_accepted_as_strict", "[*fields]", '[f for f in fields if f != "floor"]'),
            ("is_accepted_as_strict", ", additionalProperties=False", ""),
            ("has_the_right_types", '"integer"', '"number"'),
            (
                "has_the_right_types",
                "floor=floor)",
                'floor=floor) | {"type": ["object", "null"]}',
            ),
            ("lets_the_floor_be_null", "floor=floor", 'floor={"type": "string"}'),
        ],
    ),
    "Refund": Answers(
        """
        import enum
        from typing import Annotated, Optional
        Why = enum.Enum("Why", {w: w for w in ["late", "damaged", "unwanted"]})
        class Refund(BaseModel, extra="forbid"):
            reason: Why
            order_id: int
            amount: Annotated[float, Field(gt=0, le=500)]
            comment: Optional[Annotated[str, Field(max_length=200)]] = None
        """,
        [
            ("accepts_good_refunds", "order_id: int", "order_id: int = 0"),
            ("bounds_the_amount", "gt=0", "ge=0"),
            ("bounds_the_amount", "[float", "[int"),
            ("has_an_optional_comment", " = None", ""),
            ("refuses_the_unknown", ', extra="forbid"', ""),
            ("refuses_the_unknown", "reason: Why", "reason: str"),
            ("bounds_the_amount", "order_id: int", "order_id: int = Field(gt=0)"),
        ],
    ),
    "problems": Answers(
        """
        def problems(model, arguments):
            lines = []
            try:
                model(**arguments)
            except ValidationError as error:
                for e in error.errors(include_input=False):
                    path = [str(part) for part in e["loc"]] or ["arguments"]
                    lines.append(".".join(path) + ": " + e["msg"])
            return lines
        """,
        [
            ("names_the_field", 'e["msg"]', 'e["type"]'),
            ("lists_every_path", "return lines", "return lines[:1]"),
            ("lists_every_path", "str(part)", "part"),
            ("covers_the_whole_object", ' or ["arguments"]', ""),
            ("lists_every_path", "model(**arguments)", "arguments and model(**arguments)"),
            (
                "lists_every_path",
                "model(**arguments)",
                "model.model_validate(arguments, strict=True)",
            ),
            ("lists_every_path", "return lines", "return lines[:5]"),
        ],
    ),
    "refund_problem": Answers(
        """
        import math
        def refund_problem(amount, order):
            if isinstance(amount, bool) or not isinstance(amount, (int, float)):
                return "Send a number."
            if math.isnan(amount) or amount <= 0:
                return "Send more than nothing."
            left = round(order["paid"] - order["refunded"], 2)
            if amount > left:
                return "Only %.2f remains." % left
            if order["status"] != "delivered":
                return "It is " + order["status"]
        """,
        [
            ("allows_only_what_was_paid", "amount > left", "amount >= left"),
            ("counts_earlier_refunds", ' - order["refunded"]', ""),
            ("counts_earlier_refunds", "], 2)", "], 30)"),
            ("counts_earlier_refunds", "%.2f", "%f"),
            ("looks_at_the_status", '!= "delivered"', '== "shipped"'),
            ("refuses_odd_amounts", "math.isnan(amount) or ", ""),
            ("refuses_odd_amounts", "isinstance(amount, bool) or ", ""),
            (
                "looks_at_the_status",
                'order["status"] != "delivered"',
                '"delivered" not in order["status"]',
            ),
            ("counts_earlier_refunds", "isinstance(amount, bool)", "amount == True"),
        ],
    ),
    "extract": Answers(
        """
        def extract(client, text, model, attempts):
            tools = [dict(name="record", input_schema=model.model_json_schema())]
            chat = [dict(role="user", content=text)]
            while attempts:
                attempts -= 1
                r = client.messages.create(model=CLAUDE, max_tokens=500, tools=tools, messages=chat)
                if r.stop_reason != "tool_use":
                    break
                try:
                    return model(**r.content[-1].input)
                except ValidationError as error:
                    result = dict(type="tool_result", tool_use_id=r.content[-1].id, is_error=True)
                    chat += [r.to_param(), dict(role="user", content=[dict(result, content=str(error))])]
        """,
        [
            ("returns_the_instance", "model(**r.content[-1].input)", "r.content[-1].input"),
            ("returns_the_instance", "content[-1]", "content[0]"),
            ("explains_and_retries", "str(error)", '"Try again."'),
            ("explains_and_retries", ", is_error=True", ""),
            ("gives_up_in_time", "while attempts:", "while attempts >= 0:"),
            ("heeds_the_stop_reason", '!= "tool_use"', '== "end_turn"'),
            ("heeds_the_stop_reason", '!= "tool_use"', 'in ("end_turn", "max_tokens")'),
            (
                "explains_and_retries",
                "return model(",
                "return r.content[-1].input and model(",
            ),
            ("explains_and_retries", "tools=tools", "tools=tools if len(chat) == 1 else []"),
            ("explains_and_retries", "str(error)", 'str([e["loc"] for e in error.errors()[:3]])'),
        ],
    ),
    "make_strict": Answers(
        """
        def allow_null(s):
            if type(s.get("type")) is not str:
                return {"anyOf": [{"type": "null"}, s]}
            if "enum" in s:
                s["enum"].append(None)
            return s | {"type": [s["type"], "null"]}

        def make_strict(schema):
            todo = [top := copy.deepcopy(schema)]
            while todo:
                s = todo.pop()
                if "properties" in s:
                    fields = s["properties"]
                    for name in set(fields) - set(s.get("required", ())):
                        fields[name] = allow_null(fields[name])
                    s.update(required=sorted(fields), additionalProperties=False)
                    todo += fields.values()
                todo += [*s.get("$defs", {}).values(), *s.get("anyOf", [])]
                todo += [s["items"]] if "items" in s else []
            return top
        """,
        [
            ("converts_a_flat_schema", ' - set(s.get("required", ()))', ""),
            ("converts_a_flat_schema", "allow_null(fields[name])", "fields[name]"),
            ("reaches_every_object", ', *s.get("anyOf", [])', ""),
            ("reaches_every_object", '*s.get("$defs", {}).values(), ', ""),
            ("reaches_every_object", 'if "properties" in s:', 'if s.get("properties"):'),
            ("reaches_every_object", "=False", '=s.get("additionalProperties", False)'),
            ("makes_anything_nullable", 's["enum"].append(None)', "pass"),
            (
                "tells_names_from_keywords",
                "todo += fields.values()",
                "todo += [fields, *fields.values()]",
            ),
            ("leaves_the_original", "copy.deepcopy", "dict"),
            ("reaches_every_object", 'if "properties" in s:', 'if s.get("type") == "object":'),
            ("makes_anything_nullable", "s = todo.pop()", 's = todo.pop(); s.pop("default", None)'),
        ],
    ),
}
