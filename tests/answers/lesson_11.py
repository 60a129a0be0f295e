from tests.answers import Answers

ANSWERS = {
    "safe_to_retry": Answers(
        """
        def safe_to_retry(code, writes, keyed):
            unsure = code in [None, *range(500, 600)]
            return code == 429 or (unsure and not (writes and not keyed))
        """,
        [
            ("tells_busy_from_wrong", "code == 429", "code in range(400, 500)"),
            ("tells_busy_from_wrong", "code == 429", "(code == 429 and not writes)"),
            ("tells_busy_from_wrong", "code == 429", "code in (408, 429)"),
            ("retries_what_is_harmless", "None, ", ""),
            ("retries_what_is_harmless", " and not keyed", ""),
            ("leaves_a_bare_write", "writes and not keyed", "False"),
        ],
    ),
    "with_backoff": Answers(
        """
        def with_backoff(work, attempts, clock):
            pause = 1
            while True:
                try:
                    return work()
                except (TimeoutError, ConnectionError) as e:
                    attempts -= 1
                    if not attempts: raise
                    clock.sleep(max(pause, vars(e).get("retry_after", 0)))
                    pause = min(8, pause * 2)
        """,
        [
            ("retries_until_it_works", "TimeoutError, ", ""),
            ("doubles_the_wait", "min(8, pause * 2)", "pause * 2"),
            ("heeds_retry_after", 'max(pause, vars(e).get("retry_after", 0))', "pause"),
            (
                "heeds_retry_after",
                'vars(e).get("retry_after", 0)',
                'int(vars(e).get("retry_after", 0))',
            ),
            ("heeds_retry_after", '"retry_after", 0)))', '"retry_after", 0)) + 0 * (pause := 4))'),
            ("gives_up_cleanly", ": raise", ": return None"),
            ("gives_up_cleanly", ": raise", ": clock.sleep(pause); raise"),
            ("lets_other_errors_through", "(TimeoutError, ConnectionError)", "OSError"),
        ],
    ),
    "best_available": Answers(
        """
        def best_available(sources, seconds, clock):
            start, called = clock.now(), []
            for index, (name, ask) in enumerate(sources):
                spent = clock.now() - start
                if spent < seconds:
                    called += [name]
                    try:
                        got = ask(timeout=min(seconds - spent, 5))
                        return dict(ok=True, source=name, value=got, degraded=index > 0)
                    except Exception:
                        pass
            return dict(ok=False, tried=called)
        """,
        [
            ("takes_the_first_answer", "index > 0", "False"),
            ("takes_the_first_answer", "except Exception", "except TimeoutError"),
            ("takes_an_empty_answer", "return dict(ok=True", "if got: return dict(ok=True"),
            ("reports_failure", "tried=called", "tried=called[-1:]"),
            ("shares_the_deadline", "min(seconds - spent, 5)", "5"),
            ("shares_the_deadline", "spent < seconds", "spent <= seconds"),
            (
                "shares_the_deadline",
                "return dict(ok=True",
                "if clock.now() - start < seconds: return dict(ok=True",
            ),
            ("shares_the_deadline", "spent < seconds", "seconds - spent >= 1"),
            ("reports_failure", "tried=called", "tried=sorted(called)"),
        ],
    ),
    "PatientBreaker": Answers(
        """
        class PatientBreaker:
            def __init__(self, failures, cool_down, clock):
                self.limit, self.first, self.clock = failures, cool_down, clock
                self.state, self.count, self.wait = "closed", 0, cool_down
            def allow(self):
                if self.state == "open" and self.clock.now() - self.since >= self.wait:
                    self.state = "probing"
                    return True
                return self.state == "closed"
            def record(self, ok):
                if ok:
                    self.state, self.count, self.wait = "closed", 0, self.first
                    return
                self.count += 1
                if self.state == "probing": self.wait *= 2
                if self.count >= self.limit:
                    self.state, self.since = "open", self.clock.now()
        """,
        [
            ("opens_after_failures_in_a_row", "0, self.first", "self.count, self.first"),
            ("opens_after_failures_in_a_row", ">= self.limit", "> self.limit"),
            ("lets_one_probe_through", '== "closed"', '!= "open"'),
            ("lets_one_probe_through", ">= self.wait", "> self.wait"),
            ("doubles_the_cool_down", "*= 2", "+= self.first"),
            ("starts_afresh", "0, self.first", "0, self.wait"),
            ("doubles_the_cool_down", "self.wait *= 2", "self.wait = min(2 * self.wait, 3600)"),
        ],
    ),
    "pay_once": Answers(
        """
        def pay_once(db, charge, order, cents):
            row = db.execute("select * from payments where order_id = ?", [order]).fetchone()
            if row and row[1] != cents: raise ValueError
            if row and row[2]: return row[2]
            if not row: db.execute("insert into payments values (?, ?, null)", [order, cents])
            try:
                receipt = charge(cents=cents, key=str(order))
            except ToolError:
                db.execute("delete from payments where order_id = ?", [order])
                raise
            db.execute("replace into payments values (?, ?, ?)", [order, cents, receipt])
            return receipt
        """,
        [
            ("pays_each_order", "str(order)", "str(cents)"),
            (
                "pays_each_order",
                '"replace into payments values (?, ?, ?)", [order, cents, receipt]',
                '"update payments set receipt = ? where receipt is null", [receipt]',
            ),
            ("replays_a_receipt", "if row and row[2]", "if False"),
            ("writes_before_charging", "if not row", "if False"),
            ("writes_before_charging", "except ToolError", "except Exception"),
            (
                "survives_a_lost_reply",
                "str(order)",
                'str(db.execute("select count(*) from payments").fetchone())',
            ),
            ("survives_a_lost_reply", "str(order)", "str(__import__('uuid').uuid4())"),
            ("refuses_another_amount", "row and row[1]", "row and row[2] and row[1]"),
            ("forgets_a_decline", "except ToolError", "except KeyError"),
            ("forgets_a_decline", 'db.execute("delete', 'if not row: db.execute("delete'),
            (
                "forgets_a_decline",
                'delete from payments where order_id = ?", [order]',
                'delete from payments where receipt is null"',
            ),
            ("survives_a_lost_reply", "str(order)", "str(order) + str(cents)"),
        ],
    ),
}
