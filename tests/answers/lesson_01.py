from tests.answers import Answers

ANSWERS = {
    "stock_tool": Answers(
        """
        stock_tool = dict(
            name="check_stock",
            description="Сколько товара на складе",
            input_schema=dict(
                type="object",
                additionalProperties=False,
                required=["sku"],
                properties=dict(
                    warehouse=dict(enum=["south", "north"], description="Which of the two"),
                    sku=dict(type="string", description="A product code"),
                ),
            ),
        )
        """,
        [
            ("is_accepted", "input_schema", "parameters"),
            ("is_accepted", '"check_stock"', '"check stock"'),
            ("needs_a_sku", 'required=["sku"]', "required=[]"),
            ("limits_the_warehouse", '["sku"]', '["sku", "warehouse"]'),
            ("limits_the_warehouse", 'enum=["south", "north"]', 'type="string"'),
            ("describes_everything", "A product code", "sku"),
        ],
    ),
    "result_message": Answers(
        """
        def result_message(block, found):
            if type(found) is not str:
                found = json.dumps(found, indent=1)
            inner = [dict(type="text", text=found)]
            result = dict(type="tool_result", tool_use_id=block.id, content=inner, is_error=False)
            return dict(role="user", content=[result])
        """,
        [
            ("answers_the_call", 'role="user"', 'role="tool"'),
            ("answers_the_call", "block.id", "block.name"),
            ("answers_the_call", 'dict(role="user", content=[result])', "result"),
            ("leaves_text_alone", "type(found) is not str", "True"),
            ("sends_json", "json.dumps(found, indent=1)", "str(found)"),
            ("sends_json", "type(found) is not str", "isinstance(found, dict)"),
            ("leaves_text_alone", "text=found", "text=found[:1000]"),
        ],
    ),
    "answer_call": Answers(
        """
        def answer_call(item, function):
            named = json.loads(item.arguments)
            out = {"call_id": item.call_id, "type": "function_call_output"}
            out["output"] = json.dumps(function(**named), sort_keys=True)
            return out
        """,
        [
            ("runs_the_function", "**named", "*named.values()"),
            ("runs_the_function", "json.loads(item.arguments)", "item.arguments"),
            ("runs_the_function", "json.loads(item.arguments)", "eval(item.arguments)"),
            ("quotes_the_call_id", "item.call_id", "item.id"),
            ("outputs_json", "json.dumps(function(**named), sort_keys=True)", "function(**named)"),
            ("runs_the_function", "**named", "**{k: v for k, v in named.items() if v}"),
            ("outputs_json", "function(**named)", "function(**named) or None"),
            ("outputs_json", "**named", "**{k: v for k, v in named.items() if v is not None}"),
        ],
    ),
    "shipping_cost": Answers(
        '''
        @tool(read_only=True)
        def shipping_cost(weight_kg: float, speed: Literal["express", "standard"] = "standard"):
            """Price of a parcel.

            :param weight_kg: weight in kilograms
            :param speed: how fast it goes
            """
            return {"express": 4}.get(speed, 2) * (weight_kg + 2)
        ''',
        [
            ("gives_the_price", "@tool(read_only=True)", ""),
            ("gives_the_price", '"express": 4', '"express": 3'),
            ("types_its_parameters", "weight_kg: float", "weight_kg: int"),
            ("types_its_parameters", 'Literal["express", "standard"]', "str"),
            ("types_its_parameters", "(weight_kg + 2)", "round(weight_kg + 2, 2)"),
            ("defaults_to_standard", ' = "standard")', ")"),
            ("defaults_to_standard", ' = "standard")', ' = "Standard")'),
            ("documents_its_parameters", ":param speed: how fast it goes", ""),
        ],
    ),
    "round_trip": Answers(
        """
        def round_trip(client, question, definition, function):
            history = [dict(role="user", content=[dict(type="text", text=question)])]
            while True:
                reply = client.messages.create(
                    model=CLAUDE, max_tokens=200, messages=history, tools=[definition])
                calls = [b for b in reply.content if b.type == "tool_use"]
                if not calls:
                    return "".join(getattr(b, "text", "") for b in reply.content)
                value = json.dumps(function(**calls[0].input))
                result = dict(type="tool_result", tool_use_id=calls[0].id, content=value)
                history = history + [reply.to_param(), dict(role="user", content=[result])]
        """,
        [
            ("completes_the_trip", "reply.to_param(), ", ""),
            ("completes_the_trip", "content=value", 'content="{}"'),
            ("resends_everything", "history = history + ", "history = "),
            ("resends_everything", "[definition]", "[definition] if len(history) < 2 else []"),
            ("allows_a_direct_answer", "if not calls:", "if len(history) > 1:"),
            ("reads_blocks_by_type", "reply.to_param()", 'dict(role="assistant", content=calls)'),
            (
                "reads_blocks_by_type",
                '"") for b in reply.content',
                '"") for b in reply.content[-1:]',
            ),
            ("reads_blocks_by_type", 'getattr(b, "text", "")', "b.text"),
            ("completes_the_trip", "**calls[0].input", "*calls[0].input.values()"),
            ("allows_a_direct_answer", "if not calls:", "if not calls or not calls[0].input:"),
            ("reads_blocks_by_type", "for b in reply.content)", "for b in reply.content).strip()"),
            (
                "reads_blocks_by_type",
                '(getattr(b, "text", "") for b in reply.content)',
                '({getattr(b, "text", ""): 0 for b in reply.content})',
            ),
        ],
    ),
    "calculate": Answers(
        """
        def walk(node):
            match node:
                case ast.Constant(value=v) if type(v) in (int, float): out = v
                case ast.UnaryOp(op=ast.USub()): out = 0 - walk(node.operand)
                case ast.BinOp(op=ast.Add()): out = walk(node.left) + walk(node.right)
                case ast.BinOp(op=ast.Sub()): out = walk(node.left) - walk(node.right)
                case ast.BinOp(op=ast.Mult()): out = walk(node.left) * walk(node.right)
                case ast.BinOp(op=ast.Div()): out = walk(node.left) / walk(node.right)
                case ast.BinOp(op=ast.Pow()) if -100 <= walk(node.right) <= 100:
                    out = math.pow(walk(node.left), walk(node.right))
                case _: raise ValueError("no")
            if not -1e15 <= out <= 1e15:
                raise ValueError("big")
            return out

        import math
        def calculate(text):
            try:
                return walk(ast.parse(text, mode="eval").body)
            except Exception as error:
                raise ValueError(str(error))
        """,
        [
            ("does_arithmetic", ") / walk", ") // walk"),
            ("does_powers_and_signs", "ast.USub()", "ast.UAdd()"),
            ("refuses_code", 'walk(ast.parse(text, mode="eval").body)', "eval(text)"),
            ("refuses_code", "type(v) in (int, float)", "isinstance(v, (int, float))"),
            ("refuses_code", "ast.UnaryOp(op=ast.USub())", "ast.UnaryOp()"),
            ("refuses_broken_sums", "except Exception", "except SyntaxError"),
            ("refuses_huge_numbers", " if -100 <= walk(node.right) <= 100", ""),
            ("refuses_huge_numbers", "not -1e15 <= out <= 1e15", "out > 1e15"),
        ],
    ),
}
