from tests.answers import Answers

ANSWERS = {
    "choice_for_step": Answers(
        """
        def choice_for_step(n, most, first):
            if n < most and n == 1 and first:
                return dict(name=first, type="tool")
            return dict(type="auto" if n < most else "none")
        """,
        [
            ("forces_only_the_first", " and n == 1", ""),
            ("forces_nothing_unasked", " and first:", ":"),
            ("ends_with_an_answer", "n < most and ", ""),
        ],
    ),
    "return_definition": Answers(
        """
        return_definition = dict(
            name="return_order",
            description="Send an order back to the shop, when the customer asks to do so.",
            input_examples=[dict(order_id=1, reason="damaged", collect_on="2031-01-31"),
                            dict(order_id=2, reason="unwanted")],
            input_schema=dict(type="object", required=["reason", "order_id"], properties=dict(
                order_id=dict(type="integer", description="The order's number"),
                reason=dict(enum=["unwanted", "damaged", "wrong_size"], description="Why it is"),
                collect_on=dict(type="string", description="A day, YYYY-MM-DD"))))
        """,
        [
            ("has_the_right_schema", 'enum=["unwanted", "damaged", "wrong_size"]', 'type="string"'),
            ("has_the_right_schema", "input_examples", "examples"),
            ("explains_itself", "return_order", "process"),
            ("explains_itself", "YYYY-MM-DD", "any day"),
            ("shows_examples", "order_id=2", 'order_id="2"'),
            ("shows_examples", "2031-01-31", "Friday"),
            ("shows_examples", "2031-01-31", "2031-31-01"),
            ("explains_itself", "return_order", "return_"),
            ("has_the_right_schema", '"wrong_size"]', '"wrong_size", "other"]'),
        ],
    ),
    "photo_result": Answers(
        r"""
        def photo_result(id, data, caption, most):
            kind = "png" if data[:4] == b"\x89PNG" else "jpeg" if data[:3] == b"\xff\xd8\xff" else ""
            bad = not kind or len(data) > most
            source = dict(type="base64", media_type="image/" + kind, data=b64encode(data).decode())
            blocks = [dict(type="text", text=caption), dict(type="image", source=source)]
            return dict(type="tool_result", tool_use_id=id, is_error=bad,
                        content=f"Send a png or jpeg of up to {most} bytes" if bad else blocks)
        """,
        [
            ("sends_caption_and_picture", ".decode()", ""),
            ("sends_caption_and_picture", '"image/" + kind', '"image/png"'),
            ("refuses_other_files", "not kind or ", ""),
            ("keeps_to_the_size", "> most", ">= most"),
            ("keeps_to_the_size", "len(data)", "len(b64encode(data))"),
            ("keeps_to_the_size", "or len(data)", 'or kind == "png" and len(data)'),
            ("refuses_other_files", 'data[:4] == b"\\x89PNG"', 'data[1:4] == b"PNG"'),
        ],
    ),
    "careful_notes": Answers(
        """
        class Desk:
            def __init__(self, notes):
                self.notes, self.known = notes, {}
            def read(self, name):
                if name not in self.notes:
                    raise ToolError("Missing")
                self.known[name] = hash(self.notes[name])
                return self.notes[name]
            def write(self, name, text):
                if name in self.notes and self.known.get(name) != hash(self.notes[name]):
                    raise ToolError("Read it first")
                self.notes[name] = text
                self.read(name)
                return "Saved"
        def careful_notes(notes):
            desk = Desk(notes)
            return [desk.read, desk.write]
        """,
        [
            ("reads_then_writes", "= notes, {}", "= dict(notes), {}"),
            ("refuses_a_blind_write", "= notes, {}", "= notes, globals().setdefault('ALL', {})"),
            ("handles_new_notes", "name not in self.notes", "not self.notes.get(name)"),
            ("handles_new_notes", "name in self.notes and ", "self.notes.get(name) and "),
            ("refuses_a_blind_write", "Read it first", "It already exists"),
            ("notices_a_change", ".get(name) != hash(self.notes[name])", ".get(name) is None"),
            ("handles_new_notes", "self.read(name)", "pass"),
            ("handles_new_notes", "name in self.notes and ", ""),
            ("notices_a_change", "hash(self.notes[name])", "hash(self.notes[name].strip())"),
            ("handles_new_notes", "] = text", "] = text.strip()"),
        ],
    ),
    "breaking_changes": Answers(
        """
        def breaks(old, new, at):
            yield from (at + n for n in new.get("required", ()) if n not in old.get("required", ()))
            for n, a in old["properties"].items():
                b = new["properties"].get(n, {"type": "gone"})
                if b["type"] not in (a["type"], a["type"].replace("integer", "number")):
                    yield at + n
                elif a["type"] == "object":
                    yield from breaks(a, b, at + n + ".")
                elif "enum" in b and any(v not in b["enum"] for v in a.get("enum", [object()])):
                    yield at + n
        def breaking_changes(old, new):
            return sorted(set(breaks(old, new, "")))
        """,
        [
            ("sees_what_is_gone", '{"type": "gone"}', "a"),
            ("sees_what_is_required", "sorted(set(", "sorted(list("),
            ("sees_what_is_required", ' if n not in old.get("required", ())', ""),
            ("compares_types_and_enums", "[object()]", "[]"),
            ("compares_types_and_enums", '"number"', '"integer"'),
            (
                "looks_inside_objects",
                '== "object"',
                '== "object" and n not in new.get("required", ())',
            ),
            ("looks_inside_objects", 'at + n + "."', 'n + "."'),
            ("compares_types_and_enums", "any(v not in", "any(v and v not in"),
            (
                "looks_inside_objects",
                'yield from breaks(a, b, at + n + ".")',
                'return (yield from breaks(a, b, at + n + "."))',
            ),
            (
                "sees_what_is_required",
                'if n not in old.get("required", ())',
                'if n not in old.get("required", ()) and "default" not in new["properties"][n]',
            ),
        ],
    ),
}
