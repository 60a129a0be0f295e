from tests.answers import Answers

ANSWERS = {
    "may_call": Answers(
        """
        def may_call(session, call, needs):
            rank = dict(guest=0, customer=1, admin=2)
            try:
                return rank[session["role"]] >= rank[needs[call["name"]]]
            except KeyError:
                return False
        """,
        [
            ("ranks_the_roles", ">=", "=="),
            ("ignores_the_arguments", 'session["role"]', '(session | call["arguments"])["role"]'),
            ("ignores_the_arguments", 'session["role"]', '(call["arguments"] | session)["role"]'),
            ("fails_closed", 'rank[needs[call["name"]]]', 'rank.get(needs[call["name"]], 0)'),
            ("fails_closed", 'session["role"]', 'session.get("role", "guest")'),
            ("fails_closed", 'session["role"]', 'session["role"].strip()'),
            ("fails_closed", 'call["name"]', 'call["name"].lower()'),
        ],
    ),
    "may_email": Answers(
        """
        def may_email(to, customer, staff_domain):
            name, _, domain = to.casefold().rpartition("@")
            if not name or set(name) - set("abcdefghijklmnopqrstuvwxyz0123456789._+-"):
                return False
            return domain == staff_domain.casefold() or to.casefold() == customer.casefold()
        """,
        [
            ("lets_honest_mail_through", "customer.casefold()", "customer"),
            (
                "refuses_look_alikes",
                "domain == staff_domain.casefold()",
                "staff_domain.lower() in domain",
            ),
            (
                "refuses_look_alikes",
                "to.casefold() == customer.casefold()",
                "customer.lower() in to.lower()",
            ),
            ("refuses_a_second_address", "return False", "pass"),
            ("refuses_a_second_address", "not name or ", ""),
            ("refuses_a_second_address", "set(name)", 'set(name.removesuffix("\\n"))'),
            (
                "refuses_look_alikes",
                "domain == staff_domain.casefold()",
                "domain in staff_domain.casefold()",
            ),
        ],
    ),
    "search_orders": Answers(
        """
        def search_orders(db, customer_id, text, sort_by):
            column = ["id", "item", "total"].index(sort_by)
            rows = db.execute("select id, item, total from orders where customer_id = ?", [customer_id])
            return [r[0] for r in sorted(rows, key=lambda r: r[column]) if text in r[1]]
        """,
        [
            ("finds_and_sorts", "r[column]", "0"),
            ("keeps_to_one_customer", "customer_id = ?", "?"),
            ("treats_text_as_text", "text in r[1]", """text.replace("'", "") in r[1]"""),
            (
                "treats_text_as_text",
                "text in r[1]",
                "any(db.execute('select 1 where ? like ?', (r[1], f'%{text}%')))",
            ),
            ("allows_three_columns", "(sort_by)", "(sort_by.split()[0].strip(','))"),
            ("finds_and_sorts", "r[column]", "str(r[column])"),
            ("keeps_to_one_customer", '= ?"', '= ? limit 10"'),
            ("keeps_to_one_customer", '= ?"', '= ? group by item"'),
        ],
    ),
    "jail": Answers(
        """
        import os
        def jail(root, name):
            base, full = os.path.realpath(root), os.path.realpath(os.path.join(root, name))
            if not full.startswith(base + os.sep):
                raise ValueError(name)
            if os.sep + "." in full[len(base):]:
                raise ValueError(name)
            return full
        """,
        [
            ("allows_honest_paths", "if not full", 'if ".." in name or not full'),
            ("allows_honest_paths", "full[len(base):]", "full"),
            ("refuses_the_ways_out", "base + os.sep", "base"),
            ("follows_links", "realpath", "normpath"),
            ("follows_links", "os.path.realpath(root)", "str(root)"),
            (
                "refuses_hidden_files",
                'os.sep + "." in full[len(base):]',
                'Path(full).name[0] == "."',
            ),
            (
                "refuses_hidden_files",
                'os.sep + "." in full',
                'name.startswith(".g") or os.sep + "." in full',
            ),
        ],
    ),
    "mask": Answers(
        """
        import json
        def mask(value):
            def hide(pairs):
                words = ["password", "token", "secret", "api_key"]
                return {k: "***" if any(w in k.lower() for w in words) else v for k, v in pairs}
            text = re.sub(r"(?<![A-Za-z0-9])sk-[\\w-]{8,}", "***", json.dumps(value))
            return json.loads(text, object_pairs_hook=hide)
        """,
        [
            ("hides_only_the_secret", "else v", "else str(v)"),
            ("matches_parts_of_keys", "w in k.lower()", "w == k.lower()"),
            ("matches_parts_of_keys", "k.lower()", "k"),
            (
                "goes_all_the_way_down",
                "json.loads(text, object_pairs_hook=hide)",
                "hide(value.items()) if isinstance(value, dict) else value",
            ),
            ("finds_keys_in_text", "(?<![A-Za-z0-9])", ""),
            ("finds_keys_in_text", "json.dumps(value))", "json.dumps(value), count=1)"),
            ("finds_keys_in_text", "json.dumps(value))", "json.dumps(value), count=2)"),
            ("finds_keys_in_text", "{8,}", "{8,}\\b"),
            ("matches_parts_of_keys", '"password"', '"pass"'),
        ],
    ),
    "safe_fetch": Answers(
        """
        def safe_fetch(web, url, hops=0):
            host = urlsplit(url).hostname
            if hops > 3 or not host or not url.startswith(("http://", "https://")):
                raise ValueError(url)
            ip = web.resolve(host)
            if not ip_address(ip).is_global:
                raise ValueError(url)
            page = web.get(url, address=ip)
            return safe_fetch(web, urljoin(url, page.redirect), hops + 1) if page.redirect else page.text
        """,
        [
            ("fetches_public_pages", "hops > 3", "hops > 2"),
            ("fetches_public_pages", "urljoin(url, page.redirect)", "page.redirect"),
            ("judges_the_address", "not ip_address(ip).is_global", "ip_address(ip).is_private"),
            (
                "judges_the_address",
                "not ip_address(ip).is_global",
                'ip.startswith(("127.", "10."))',
            ),
            ("checks_each_redirect", "if not ip_address", "if not hops and not ip_address"),
            ("checks_each_redirect", "hops + 1", "hops"),
            ("visits_what_it_checked", ", address=ip", ""),
            ("checks_each_redirect", "if page.redirect else", "if not page.text else"),
            ("checks_each_redirect", "urljoin(url,", 'urljoin("http://news.example",'),
            ("checks_each_redirect", "if not ip_address", "if hops < 3 and not ip_address"),
            ("checks_each_redirect", "web.get(url,", "web.get(url.lower(),"),
        ],
    ),
}
