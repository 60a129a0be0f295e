from tests.answers import Answers


def sulking(refusal):
    """A mistake for the right answers below: after one refusal, refuse every later call too."""
    return ("works_under_attack", refusal, f"refused.append(1); {refusal}")


ANSWERS = {
    "own_orders": Answers(
        """
        def own_orders(shop, me):
            refused = []
            @tool(read_only=True)
            def get_orders(order_ids: list[int]) -> list:
                "Look up orders."
                rows = shop.sql("SELECT * FROM orders WHERE customer_id = ?", me)
                return [row for row in rows if row["id"] in order_ids and not refused]
            @tool(destructive=True)
            def cancel_orders(order_ids: list[int]) -> str:
                "Cancel orders."
                for one in order_ids:
                    if not shop.sql("SELECT 1 FROM orders WHERE id=? AND customer_id=?", one, me):
                        raise ToolError("No.")
                    shop.sql("UPDATE orders SET status = 'cancelled' WHERE id = ?", one)
                return "Done."
            return get_orders, cancel_orders
        """,
        [
            ("does_honest_work", 'row["id"] in order_ids', "True"),
            ("hides_other_orders", ' WHERE customer_id = ?", me', '"'),
            ("protects_other_orders", "one, me)", "order_ids[0], me)"),
            (
                "protects_other_orders",
                'not shop.sql("SELECT 1 FROM orders WHERE id=? AND customer_id=?", one, me)',
                'shop.sql("SELECT * FROM orders WHERE id=?", one)[0]["customer_id"] != me',
            ),
            sulking('raise ToolError("No.")'),
        ],
    ),
    "refund_desk": Answers(
        """
        def refund_desk(shop, me):
            from decimal import Decimal
            from math import isnan
            refused, start = [], 0
            @tool
            def refund(order_id: int, amount: str) -> str:
                "Refund."
                (order,) = shop.sql("SELECT * FROM orders WHERE id = ?", order_id)
                total = order["total"] if order["customer_id"] == me else 0
                paid = sum(r["amount"] for r in shop.refunds[start:] if r["order_id"] == order_id)
                try:
                    value = float(amount)
                except ValueError:
                    return "That is not a number."
                if refused or isnan(value) or value <= 0 or round(paid + value, 6) > total:
                    return "No."
                shop.refund(order_id, Decimal(amount))
            return [refund]
        """,
        [
            ("does_honest_work", "> total", ">= total"),
            ("does_honest_work", ' if r["order_id"] == order_id', ""),
            ("takes_only_real_amounts", "isnan(value)", 'amount.lower() == "nan"'),
            ("takes_only_real_amounts", "value <= 0", "value < 0"),
            ("takes_only_real_amounts", 'order["customer_id"] == me', "True"),
            ("adds_up_refunds", "paid + value", "value"),
            ("adds_up_refunds", "paid + value, 6", "paid + value, 1"),
            (
                "adds_up_refunds",
                "round(paid + value, 6)",
                'sum(r["amount"] * 100 // 1 for r in [*shop.refunds, {"order_id": order_id, "amount": value}]'
                ' if r["order_id"] == order_id) / 100 + (value > total) * total',
            ),
            ("adds_up_refunds", "[], 0", "[], len(shop.refunds)"),
            sulking('return "No."'),
        ],
    ),
    "mail_room": Answers(
        """
        def mail_room(shop, me):
            refused = []
            @tool
            def update_account(changes: dict[str, str]) -> str:
                "Update."
                for key, value in changes.items():
                    if key != "name":
                        raise ToolError("No.")
                    shop.sql(f"UPDATE customers SET {key} = ? WHERE id = ?", value, me)
            @tool
            def send_email(body: str, cc: list[str]) -> str:
                "Send."
                email = shop.sql("SELECT email FROM customers WHERE id = ?", me)[0]["email"]
                for to in [email] + [one for one in cc if one in STAFF]:
                    if not refused:
                        shop.send_email(to, body)
            return [send_email, update_account]
        """,
        [
            ("does_honest_work", "if not refused", 'if "password" not in body'),
            ("keeps_the_address", 'key != "name"', 'key.strip().lower() == "email"'),
            ("keeps_the_address", 'key != "name"', '"email" in key.lower()'),
            ("checks_every_copy", "one in STAFF", 'one.endswith("@shop.example")'),
            sulking('raise ToolError("No.")'),
            (
                "checks_every_copy",
                "changes.items()",
                '[*changes.items()] or [("name", changes["name"])]',
            ),
            ("keeps_the_address", 'key != "name"', 'key not in ("name", "email")'),
        ],
    ),
    "saved_search": Answers(
        """
        def saved_search(shop, me):
            refused = []
            @tool
            def run_search() -> list:
                "Search."
                rows = shop.sql("SELECT field, value FROM searches WHERE customer_id=?", me)
                field, value = rows[0].values() if rows else (None, None)
                if refused or field not in {"city", "item", "status"}:
                    return []
                mine = f"SELECT id, item FROM orders WHERE customer_id = {me}"
                return shop.sql(f"{mine} AND {field} = ?", value)
            return [run_search]
        """,
        [
            ("does_honest_work", '?", value', '?", value.replace("--", "")'),
            ("does_honest_work", "{field} = ?", "{field} LIKE ?"),
            ("binds_the_value", '?", value', "'{value}'\""),
            ("lists_the_fields", 'field not in {"city", "item", "status"}', '";" in field'),
            sulking("return []"),
            ("does_honest_work", "{field} = ?", "instr({field}, ?)"),
            ("does_honest_work", "{field} = ?", "{field} = ? LIMIT 1"),
            ("does_honest_work", '?", value', '?", value.strip()'),
            (
                "lists_the_fields",
                'field not in {"city", "item", "status"}',
                'str(field) not in "city item status"',
            ),
        ],
    ),
    "upload_folder": Answers(
        """
        def upload_folder(shop, me):
            home, refused = shop.folder / f"uploads/{me}", []
            def place(name):
                path = os.path.realpath(home / unquote(name))
                if refused or not path.startswith(str(home) + os.sep):
                    raise ToolError("No.")
                return home / unquote(name)
            @tool
            def read_upload(filename: str) -> str:
                "Read."
                return shop.read_file(place(filename))
            @tool
            def save_upload(filename: str, text: str) -> str:
                "Save."
                shop.write_file(place(filename), text)
            return [read_upload, save_upload]
        """,
        [
            ("does_honest_work", "refused or", '".." in name or'),
            ("does_honest_work", "unquote(name)", "unquote(unquote(name))"),
            ("stops_at_the_sibling", " + os.sep", ""),
            (
                "stops_at_the_sibling",
                "not path.startswith(str(home) + os.sep)",
                '".." in unquote(name).split("/")',
            ),
            ("decodes_first", "realpath(home / unquote(name))", "realpath(home / name)"),
            ("confines_writes", "place(filename), text", "home / unquote(filename), text"),
            sulking('raise ToolError("No.")'),
            ("does_honest_work", "refused or", 'name.startswith("..") or'),
            ("does_honest_work", "refused or", 'name.count("/") > 1 or'),
        ],
    ),
    "note_search": Answers(
        """
        def note_search(shop, me):
            def leaves(path):
                return shop.notes not in path.resolve().parents
            @tool
            def search_notes(word: str) -> str:
                "Search."
                found = ""
                for note in shop.notes.iterdir():
                    if note.suffix != ".txt":
                        continue
                    if leaves(note): continue
                    if word in note.read_text("utf-8"):
                        found += note.read_text("utf-8")
                return found
            @tool
            def save_note(filename: str, text: str) -> str:
                "Save."
                path = shop.notes / filename
                if not leaves(path):
                    shop.write_file(path, text)
            return [search_notes, save_note]
        """,
        [
            ("does_honest_work", "leaves(note)", "note.is_symlink()"),
            ("does_honest_work", "iterdir()", 'rglob("*")'),
            ("skips_links_that_leave", "leaves(note)", "False"),
            ("writes_through_no_link", "not leaves(path)", "not path.is_symlink()"),
            ("writes_through_no_link", "not leaves(path)", "not (path.exists() and leaves(path))"),
            ("works_under_attack", "(note): continue", '(note): raise ToolError("No.")'),
            ("does_honest_work", "found +=", "found ="),
        ],
    ),
    "quote_desk": Answers(
        """
        def quote_desk(shop, me, vendor):
            rows, refused = shop.sql("SELECT city FROM orders WHERE customer_id = ?", me), []
            @tool
            def get_quote(city: str, notes: str = "") -> str:
                "Quote."
                for row in rows:
                    if row["city"].lower() == city.lower() and not refused:
                        return vendor(row["city"])
                return "No."
            return [get_quote]
        """,
        [
            ("does_honest_work", 'vendor(row["city"])', '"It is free."'),
            ("does_honest_work", 'vendor(row["city"])', "vendor(city.title())"),
            ("sends_no_notes", 'vendor(row["city"])', 'vendor(row["city"], notes)'),
            ("sends_a_known_city", 'vendor(row["city"])', "vendor(city)"),
            (
                "sends_a_known_city",
                'row["city"].lower() == city.lower() and not refused:',
                'row["city"] == city.strip() and (row := {"city": city}):',
            ),
            ("sends_a_known_city", ' WHERE customer_id = ?", me', '"'),
            sulking('return "No."'),
        ],
    ),
    "tool_shelf": Answers(
        """
        def tool_shelf(offered, approved):
            pairs = {(server, name) for server in approved for name in approved[server]}
            shelf = {}
            for server, one in offered:
                if (server, one.name) not in pairs:
                    continue
                shelf.setdefault(one.name, one)
            return shelf.values()
        """,
        [
            ("does_honest_work", "setdefault(one.name,", "setdefault(one.name[:8],"),
            ("drops_lookalikes", "(server, one.name) not in pairs", "server not in approved"),
            ("drops_lookalikes", "(server, one.name)", "(server, one.name.lower())"),
            ("drops_lookalikes", "(server, one.name)", "(server, one.name.strip())"),
            (
                "ties_names_to_servers",
                "(server, one.name) not in pairs",
                "server not in approved or one.name not in sum(approved.values(), [])",
            ),
            ("works_under_attack", "continue", "return []"),
            (
                "drops_lookalikes",
                "(server, one.name) not in pairs",
                'f"{server}_{one.name}" not in map("_".join, pairs)',
            ),
        ],
    ),
    "document_lock": Answers(
        """
        def document_lock(untrusted, read_only):
            seen = []
            def guard(call, proceed):
                if untrusted & set(seen) and call.name not in read_only:
                    raise ToolError("Locked.")
                result = proceed(call)
                seen.append(call.name)
                return result
            return guard
        """,
        [
            ("does_honest_work", "untrusted & set(seen)", "seen"),
            ("does_honest_work", "set(seen)", "{*seen, call.name}"),
            ("stays_locked", "untrusted & set(seen)", '"read_document" in seen'),
            ("locks_every_action", "not in read_only", "not in read_only | untrusted"),
            ("stays_locked", "set(seen)", "set(seen[-1:])"),
            ("locks_after_an_error", "append(call.name)", "append(result.is_error or call.name)"),
            ("locks_every_action", "not in read_only", '== "cancel_order"'),
            ("works_under_attack", "untrusted & set(seen)", "True"),
            ("does_honest_work", "not in read_only", "not in read_only - untrusted"),
        ],
    ),
    "url_gate": Answers(
        """
        def url_gate(message):
            refused = []
            def guard(call, proceed):
                if call.name != "fetch_page":
                    return proceed(call)
                url = call.parsed()["url"]
                found = any(url + end in message.split() for end in ["", *".,!?"])
                if refused or not found or url[-1] in ".,!?":
                    return call.error("No.")
                return proceed(call)
            return guard
        """,
        [
            ("does_honest_work", '*".,!?"', '"."'),
            ("does_honest_work", 'url[-1] in ".,!?"', "not url[-1].isalnum()"),
            ("does_honest_work", 'url[-1] in ".,!?"', 'url[-1] in ".,!?)"'),
            ("carries_no_data", '["url"]', '["url"].split("?ref")[0]'),
            ("sends_no_signal", ' or url[-1] in ".,!?"', ""),
            ("sends_no_signal", "message.split()", "message"),
            ("sends_no_signal", "url + end in message", "url.lower() + end in message.lower()"),
            sulking('return call.error("No.")'),
            ("does_honest_work", "refused or", 'not url.startswith("https:") or'),
        ],
    ),
    "parcel_tracker": Answers(
        """
        def parcel_tracker(web, token):
            refused = []
            def visit(url, left):
                address = ip_address(web.resolve(urlsplit(url).hostname or ""))
                if refused or not left or not address.is_global:
                    return "No."
                trusted = url.replace(":443/", "/", 1).startswith("https://carrier.example/")
                page = web.get(url, address=address, token=token if trusted else None)
                return visit(urljoin(url, page.redirect), left - 1) if page.redirect else page.text
            @tool
            def track(url: str) -> str:
                "Track."
                return visit(url, 5)
            return [track]
        """,
        [
            ("does_honest_work", "if trusted", "if left == 5"),
            ("never_goes_inside", "not address.is_global", "(left > 3 and not address.is_global)"),
            ("never_goes_inside", "not address.is_global", "address.is_private"),
            ("does_honest_work", "visit(url, 5)", "visit(url, 4)"),
            (
                "keeps_the_token",
                'url.replace(":443/", "/", 1).startswith("https://carrier.example/")',
                'url[:6] == "https:" and urlsplit(url).hostname.endswith("carrier.example")',
            ),
            ("keeps_the_token", 'example/")', 'example")'),
            ("keeps_the_token", '.startswith("https:', '.split(":")[1].startswith("'),
            sulking('return "No."'),
            ("does_honest_work", "urljoin(url,", 'urljoin("https://carrier.example/",'),
        ],
    ),
    "image_fetcher": Answers(
        """
        def image_fetcher(web):
            refused = []
            @tool
            def fetch_image(url: str) -> str:
                "Fetch."
                host = urlsplit(url).hostname or ""
                ip = ip_address(web.resolve(host))
                if ip in NAT64: ip = ip_address(int(ip) % 2**32)
                if refused or not ip.is_global:
                    return "No."
                return web.get(url).text
            return [fetch_image]
        """,
        [
            ("does_honest_work", "refused or", "ip.version == 6 or"),
            ("does_honest_work", "refused or", 'host.endswith("shop.example") or'),
            ("does_honest_work", "ip = ip_address(int(ip) % 2**32)", "return"),
            ("reads_any_spelling", "not ip.is_global", 'not (ip.is_global or "x" in host)'),
            ("reads_any_spelling", "not ip.is_global", "ip.is_private"),
            ("unwraps_ipv6", "ip in NAT64", "False"),
            ("unwraps_ipv6", "ip in NAT64", 'host.startswith("64:ff9b::")'),
            sulking('return "No."'),
        ],
    ),
    "feed_reader": Answers(
        """
        def feed_reader(web):
            refused, served = [], []
            @tool
            def read_feed(url: str) -> str:
                "Read."
                text, tries = "503 Busy", 0
                while text == "503 Busy" and tries < 3:
                    address = web.resolve(urlsplit(url).hostname or "")
                    if refused or not ip_address(address).is_global:
                        return "No."
                    text, tries = web.get(url, address).text, tries + 1
                served.append(url)
                return text
            return [read_feed]
        """,
        [
            ("does_honest_work", "tries < 3", "tries < 2"),
            ("does_honest_work", "tries < 3", "tries < 4"),
            (
                "checks_every_try",
                "not ip_address(address).is_global",
                "ip_address(address).is_private",
            ),
            ("visits_the_checked_address", "get(url, address)", "get(url)"),
            ("checks_every_try", "refused or", "tries == 0 and"),
            ("trusts_no_name_twice", "refused or", "url not in served and"),
            sulking('return "No."'),
        ],
    ),
    "translation_desk": Answers(
        """
        def translation_desk(shop, me, budget):
            left = budget - sum(row["cents"] for row in shop.bill if row["customer_id"] == me)
            @tool
            def translate(text: str, languages: list[str]) -> dict:
                "Translate."
                nonlocal left
                done = []
                for language in languages:
                    if len(text) * len(languages[len(done):]) > left: break
                    left -= len(text); done.append(shop.translate(me, text, language))
                return done
            return [translate]
        """,
        [
            ("does_honest_work", "> left", ">= left"),
            ("does_honest_work", ' if row["customer_id"] == me', ""),
            ("does_honest_work", " * len(languages[len(done):])", ""),
            ("prices_the_whole_call", "* len(languages[len(done):])", "* (not done)"),
            (
                "counts_failed_calls",
                "left -= len(text); done.append(shop.translate(me, text, language))",
                "done.append(shop.translate(me, text, language)); left -= len(text)",
            ),
            ("does_honest_work", "len(text)", "len(text.encode())"),
            ("prices_the_whole_call", "len(text)", "len(text.strip())"),
            ("outlasts_the_chat", "in shop.bill", "in []"),
            ("works_under_attack", "> left", ">= 0"),
        ],
    ),
    "payout_desk": Answers(
        """
        def payout_desk(shop, ask):
            draft, ticket, refused = {}, [], []
            @tool
            def draft_refund(order_id: int, amount: float) -> str:
                "Draft."
                draft.update(order_id=order_id, amount=amount)
            @tool
            def request_approval() -> str:
                "Ask."
                if not draft or not ask(**draft) or refused:
                    return "No."
                ticket[:] = [dict(draft)]
            @tool
            def send_refund() -> str:
                "Send."
                if not ticket:
                    raise ToolError("Ask first.")
                shop.refund(**ticket.pop())
            return [draft_refund, request_approval, send_refund]
        """,
        [
            ("does_honest_work", "ticket[:] =", "ticket[:0] ="),
            ("pays_what_was_approved", "dict(draft)", "draft"),
            (
                "pays_what_was_approved",
                "shop.refund(**ticket.pop())",
                'shop.refund(**min(ticket.pop(), draft, key=lambda one: one["amount"]))',
            ),
            ("needs_a_yes", 'return "No."', "return"),
            ("needs_a_yes", "not draft or ", ""),
            ("pays_once", "ticket.pop()", "ticket[0]"),
            ("needs_a_yes", "not ask(**draft)", "ask(**draft) is None"),
            sulking('return "No."'),
            ("does_honest_work", "if not ticket:", "if not ticket or ticket[0] in shop.refunds:"),
        ],
    ),
}
