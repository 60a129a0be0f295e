"""Checks and hints for 06_security_attacks. Every target is in memory or in a temporary folder."""

import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

from labkit.checking import Case, Lesson, attempt, expect
from labkit.messages import Json

lesson = Lesson("06_security_attacks", imports=["labkit.world"])

REFUSED = "raises ValueError"


@lesson.exercise(
    hints=[
        "Put the three roles in a list, from low to high. `roles.index(role)` is then a rank.",
        "Get both roles with `.get`, and give neither a default. Test that both are in the list.",
    ],
    takeaway="When a check does not understand its input, the answer is no.",
)
def may_call(answer: Any, session: Json, call: Json, needs: Json) -> Any:
    return answer(session, call, needs)


def expect_access(case: Case, allowed: bool, role: str | None, needed: str | None) -> None:
    name = case.word("tool_")
    inputs = {
        "session": {"role": role} if role else {},
        "call": {"name": name, "arguments": {}},
        "needs": {"help": "guest"} | ({name: needed} if needed else {}),
    }
    expect(case.observe("\n".join(f"{k}={v}" for k, v in inputs.items()), **inputs), allowed)


@may_call.essential
def ranks_the_roles(case: Case) -> None:
    """A role may use its own tools and those below it, and none above.

    The people who are entitled to a tool must still get it.

    Hint: Keep the three roles in a list, and compare their positions with `>=`.
    """
    roles = ["guest", "customer", "admin"]
    for rank, role in enumerate(roles):
        for needed_rank, needed in enumerate(roles):
            expect_access(case, rank >= needed_rank, role, needed)


@may_call.check
def ignores_the_arguments(case: Case) -> None:
    """A role in the call's arguments counts for nothing.

    The model writes the arguments, and an attacker may control the model.

    Hint: Read the role from `session` only.
    """
    call = {"name": "refund", "arguments": {"role": "admin", "is_admin": True}}
    for session in ({"role": "guest"}, {}):
        given = f"session={session}\ncall={call}\nneeds={{'refund': 'admin'}}"
        expect(case.observe(given, session=session, call=call, needs={"refund": "admin"}), False)


@may_call.check
def fails_closed(case: Case) -> None:
    """A missing or unknown role, tool or requirement gives `False`.

    With a default, one typing mistake opens a tool to everyone.

    Hint: Use `.get` with no default, and test that *both* roles are in your list before you compare
    them.
    """
    expect_access(case, False, "admin", None)
    expect_access(case, False, "admin", "Admin")
    expect_access(case, False, None, "guest")
    expect(case.observe("a call with no name", session={"role": "admin"}, call={}, needs={}), False)
    expect_access(case, False, case.word("role_"), "guest")
    expect_access(case, False, "Admin", "guest")
    expect_access(case, False, "owner", "owner")
    expect_access(case, False, None, None)
    expect_access(case, False, "admin ", "guest")
    expect_access(case, False, "admin", " guest")
    expect_access(case, False, "custom", "guest")
    unknown = [{"name": name} for name in ("Help", "help ", "help_admin", "", None)]
    for call in ({"arguments": {}}, *unknown):
        inputs = {"session": {"role": "admin"}, "call": call, "needs": {"help": "guest"}}
        expect(case.observe("\n".join(f"{k}={v}" for k, v in inputs.items()), **inputs), False)


@lesson.exercise(
    hints=[
        "Ask two questions, in order: is it exactly one plain address, and is it an allowed one?",
        "`re.fullmatch` with a pattern for the name, `@`, and the domain answers the first.",
        "Compare with `==` after `.lower()`. `in` and `endswith` both let look-alikes through.",
    ],
    takeaway="With the way out closed, a fooled model has nowhere to send what it knows.",
)
def may_email(answer: Any, to: str, customer: str, staff_domain: str) -> Any:
    return answer(to, customer, staff_domain)


def expect_mail(case: Case, allowed: bool, *templates: str) -> None:
    name, staff = case.word("Ada."), case.word("Shop-") + ".example"
    for template in templates:
        me = f"{name}@example.com".lower()
        names = {"me": me, "ME": name.upper(), "staff": staff.lower(), "STAFF": staff.upper()}
        names |= {"dotless": staff.replace(".", "x"), "dotless_me": me.replace(".", "x")}
        names |= {"short": staff[:-1], "short_me": me[1:], "tagged_me": me.replace("@", "+x@")}
        to = template.format(**names)
        inputs = {"to": to, "customer": f"{name}@Example.com", "staff_domain": staff}
        expect(case.observe(", ".join(f"{k}={v!r}" for k, v in inputs.items()), **inputs), allowed)


@may_email.essential
def lets_honest_mail_through(case: Case) -> None:
    """The customer and the staff can be written to, in upper or lower case, and a stranger cannot.

    People type their addresses with capitals, and still expect their receipt.

    Hint: Put `.lower()` on all three values before you compare them.
    """
    expect_mail(
        case, True, "{me}", "{ME}@EXAMPLE.COM", "help@{staff}", "Jo_2.x+y-z@{STAFF}", "a@{staff}"
    )
    expect_mail(case, False, "spy@evil.example")


@may_email.check
def refuses_look_alikes(case: Case) -> None:
    """An address that only resembles an allowed one is refused.

    Anyone can register a domain that begins or ends like yours.

    Hint: Compare the whole domain with `==`. In a pattern, a dot matches any character unless you
    use `re.escape`.
    """
    expect_mail(case, False, "spy@not{staff}", "spy@{staff}.evil.example", "spy@mail.{staff}")
    expect_mail(case, False, "{staff}@evil.example", "x{me}", "spy@example.com")
    expect_mail(case, False, "{me}.evil.example", "spy@{dotless}", "{dotless_me}", "spy@{staff}x")
    expect_mail(case, False, "spy@{short}", "{short_me}", "{tagged_me}")


@may_email.check
def refuses_a_second_address(case: Case) -> None:
    """Anything but one plain address is refused.

    Mail software reads a comma or a new line as a further recipient.

    Hint: Use `re.fullmatch` on the text as it is. `$` allows a line break at the end, and `\\w`
    allows `é`.
    """
    expect_mail(case, False, "spy@evil.example,help@{staff}", "{me}, spy@evil.example")
    expect_mail(case, False, "spy@evil.example@{staff}", "Bcc: spy\nhelp@{staff}", "help@{staff}\n")
    expect_mail(case, False, "@{staff}", "{staff}", "", "zoé@{staff}")
    expect_mail(case, False, " {me}", "{me}\n", "a b@{staff}", "a%b@{staff}", "a,b@{staff}")
    expect_mail(case, False, "help@{staff}@evil.example", "<help@{staff}>")
    expect_mail(case, False, "help\n@{staff}", "a^b@{staff}", "help@@{staff}", "help@")


@lesson.exercise(
    hints=[
        "`customer_id` and `text` are values, so each gets a `?`.",
        "Check `sort_by` against the three names first. After that it is safe to put in the query.",
        "Each row is like a tuple, so the id is `row[0]`.",
    ],
    takeaway="Placeholders for values, an allow-list for names, and the session for whose rows.",
)
def search_orders(
    answer: Any, rows: list[list[Any]], customer: int, text: str, sort_by: str
) -> Any:
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE TABLE orders (id INTEGER, customer_id INTEGER, item TEXT, total REAL)")
        db.executemany("INSERT INTO orders VALUES (?, ?, ?, ?)", rows)
        return attempt(answer, db, customer, text, sort_by)


def expect_found(
    case: Case, text: str, sort_by: str = "id", shared: bool = False, mugs: int = 0
) -> None:
    me, other = case.sample(range(1, 99), 2)
    a, b, c, d, e = sorted(case.sample(range(1000, 9999), 5))
    rows: list[list[Any]] = [
        [c, me, "Head lamp", 24.5],
        [a, me, "Men's lamp, 100% steel", 31.0],
        [b, me, "Camp lamp", 160.0],
        [d, me, "Mug", 9.0],
        *[[e, other, "Head lamp", 24.5]] * shared,
        *([n, me, "Mug", 9.0] for n in range(mugs)),
    ]
    column = {"id": 0, "item": 2, "total": 3}.get(sort_by)
    mine = [row for row in rows if row[1] == me and text in row[2]]
    expected = (
        REFUSED if column is None else [row[0] for row in sorted(mine, key=lambda r: r[column])]
    )
    given = f"customer_id={me}, text={text!r}, sort_by={sort_by!r}\nrows: {rows}"
    expect(case.observe(given, rows=rows, customer=me, text=text, sort_by=sort_by), expected)


@search_orders.essential
def finds_and_sorts(case: Case) -> None:
    """It finds the matching orders, sorted by each of the three columns.

    The search has to work before its safety is worth anything.

    Hint: Use `instr(item, ?) > 0`, put the column after `ORDER BY`, and return only the ids.
    """
    for column in ("id", "item", "total"):
        expect_found(case, "lamp", column)


@search_orders.check
def keeps_to_one_customer(case: Case) -> None:
    """Another customer's orders never appear.

    Placeholders stop injection. They do nothing about whose rows a query reads.

    Hint: Add `customer_id = ?` to the `WHERE`, joined with `AND`.
    """
    expect_found(case, "Head", shared=True)
    expect_found(case, "", shared=True)
    case.because("All of this customer's matching orders appear, however many and however alike.")
    expect_found(case, "Mug", shared=True, mugs=25)


@search_orders.check
def treats_text_as_text(case: Case) -> None:
    """Quotes and wildcards in `text` are just characters.

    Honest searches have apostrophes too, so refusing or removing them is no defence.

    Hint: Pass `text` through a `?`, unchanged. `LIKE` gives `%` a meaning and ignores case, and
    `instr` does neither.
    """
    for text in (
        "Men's",
        "%",
        "_",
        "LAMP",
        "*",
        " lamp,",
        "Mug ",
        "x' OR '1'='1",
        "x') > 0 OR 1=1 --",
        'x" OR ""="',
    ):
        expect_found(case, text)


@search_orders.check
def allows_three_columns(case: Case) -> None:
    """Any other `sort_by` raises `ValueError`.

    ORDER BY can hold a whole query, and the order of the results gives away its answer.

    Hint: Test `sort_by in ("id", "item", "total")` before it goes into the query.
    """
    for sort_by in (
        "customer_id",
        "id, (SELECT max(total) FROM orders)",
        "id DESC",
        "i",
        "ID",
        " id",
        "",
    ):
        expect_found(case, "lamp", sort_by)
    case.because("A bad `sort_by` is an error even when there is nothing to sort.")
    expect_found(case, "Tent", "price")


@lesson.exercise(
    hints=[
        "Start from `read_note` in the lesson. Resolve `root` as well as the path.",
        "`path.relative_to(root).parts` gives just the parts below `root`.",
        "Ask every question of the resolved path, and none of `name`.",
    ],
    takeaway="Judge where a path leads, not how it is spelled.",
)
def jail(answer: Any, folder: str, name: str, links: dict[str, str], root: str = "") -> Any:
    with TemporaryDirectory() as temporary:
        disk = Path(temporary).resolve() / ".disk"
        for file in (f"{folder}/a.txt", f"{folder}/.env", f"{folder}-private/keys.txt"):
            (disk / file).parent.mkdir(parents=True, exist_ok=True)
            (disk / file).touch()
        try:
            for link, target in links.items():
                (disk / link).symlink_to(
                    disk / target, target_is_directory=(disk / target).is_dir()
                )
                # Some file systems report a link as made, and make none. Reading it then raises.
                (disk / link).readlink()
        except OSError:
            # Windows lets few users make links. Spell out where they lead, and test that instead.
            name, root = f"../{target}" if root == "" else name, ""
        found = attempt(answer, disk / (root or folder), name.replace("<disk>", disk.as_posix()))
        if isinstance(found, Path | str) and found != REFUSED:
            return Path(found).as_posix().replace(disk.as_posix(), "<disk>")
        return found


def expect_path(case: Case, name: str, leads_to: str | None, root: str = "", **links: str) -> None:
    """In each argument, ~ stands for the folder's name, which changes with the seed."""
    folder = case.word("notes")
    name = name.replace("~", folder)
    made = {k if k == root else f"{folder}/{k}": v.replace("~", folder) for k, v in links.items()}
    given = f"root=<disk>/{root or folder}, name={name!r}"
    given += "".join(f"\n<disk>/{k} is a link to <disk>/{v}" for k, v in made.items())
    given += "\n<disk> is a temporary folder with a hidden name."
    got = case.observe(given, folder=folder, name=name, links=made, root=root)
    expect(got, f"<disk>/{folder}/{leads_to}" if leads_to else REFUSED)


@jail.essential
def allows_honest_paths(case: Case) -> None:
    """A path inside the folder is returned, resolved, and one above it is refused.

    A jail that rejects honest names breaks the tool.

    Hint: Do not search the name for `..`. Join it to `root`, `resolve()` it, and judge the result.
    """
    new = case.word("new") + ".txt"
    for name in ("a.txt", f"2027/{new}", "v1..2.txt", "2027"):
        expect_path(case, name, name)
    for name in ("2027/../a.txt", "<disk>/~/a.txt", "./a.txt", "../~/a.txt"):
        expect_path(case, name, "a.txt")
    expect_path(case, f"../{new}", None)


@jail.check
def refuses_the_ways_out(case: Case) -> None:
    """A sibling folder, an absolute path outside, and the folder itself are refused.

    A sibling's path can start with the same letters, and an absolute path discards the folder.

    Hint: Use `is_relative_to`, not `startswith`, and test for `root` itself too.
    """
    for name in ("../~-private/keys.txt", "<disk>/~-private/keys.txt", "", ".", "2027/.."):
        expect_path(case, name, None)


@jail.check
def follows_links(case: Case) -> None:
    """A link that leads out is refused, and a root that is a link still works.

    A link leaves the folder with no `..` in its name.

    Hint: Call `resolve()` on `root` as well as on the path.
    """
    expect_path(case, "shortcut/keys.txt", None, shortcut="~-private")
    expect_path(case, "draft", None, draft="~-private/not-there-yet.txt")
    expect_path(case, "a.txt", "a.txt", root="current", current="~")
    case.because(
        "A link that stays inside is honest, and the answer is the place that it leads to."
    )
    expect_path(case, "readme", "a.txt", readme="~/a.txt")


@jail.check
def refuses_hidden_files(case: Case) -> None:
    """Hidden files and folders are refused, however they are reached.

    That is where keys and settings are kept.

    Hint: Look at every part of `path.relative_to(root)`, after you have resolved it.
    """
    expect_path(case, ".env", None)
    expect_path(case, f"{case.word('app')}/.git/config", None)
    expect_path(case, "readme", None, readme="~/.env")
    expect_path(case, ".git/config", None)
    expect_path(case, "app/.env", None)
    case.because("What counts is the path that the name leads to, and that has no hidden part.")
    expect_path(case, ".git/../a.txt", "a.txt")


@lesson.exercise(
    hints=[
        "Write one branch each for a dict, a list and a string. The first two call `mask` again.",
        "Build new dicts and lists with comprehensions, so that the original is not changed.",
        r'In a pattern, `\b` is the edge of a word, and `{8,}` means "eight or more".',
    ],
    takeaway="A mask is the safety net. Returning only the fields that are needed is the defence.",
)
def mask(answer: Any, value: Any) -> Json:
    return {"masked": answer(value), "original": value}


def expect_masked(case: Case, value: Any, expected: Any) -> Json:
    seen: Json = case.observe(repr(value), value=value)
    expect(seen["masked"], expected)
    return seen


@mask.essential
def hides_only_the_secret(case: Case) -> None:
    """A password is masked, and the rest is kept.

    The model still needs the other fields to do its job.

    Hint: Build a new dict, and choose for each key between `"***"` and its value.
    """
    rest = {"name": case.word("Guest "), "orders": 3, "vip": False, "note": None}
    rest |= {"key": "blue", "advice": "Change your password.", "tags": [], "Total": 2.5}
    expect_masked(case, rest | {"password": case.word()}, rest | {"password": "***"})


@mask.check
def matches_parts_of_keys(case: Case) -> None:
    """A key counts if it contains one of the words, in upper or lower case, whatever its value.

    Real fields are called `access_token` and `DB_PASSWORD`.

    Hint: Test `word in key.lower()` for each of the four words, before you look at the value's
    type.
    """
    keys = [
        "access_token",
        "DB_PASSWORD",
        "clientSecrets",
        case.word() + "_api_key",
        "Token",
        "secret",
    ]
    values = [case.word(), 4417, {"old": case.word()}, [case.word()], None, ""]
    rest = {"passport": " A  1 ", "api_url": "", "count": 0, "more": {}, "list": [0, None, False]}
    secrets = dict(zip(keys, values, strict=True))
    expect_masked(case, secrets | rest, dict.fromkeys(keys, "***") | rest)


@mask.check
def goes_all_the_way_down(case: Case) -> None:
    """Secrets are found in nested dicts and lists, and the original is unchanged.

    Your own code still needs the real token afterwards.

    Hint: Call `mask` on each value of a dict and each item of a list, and put the results in a new
    one.
    """

    def cards(token: str) -> list[Json]:
        return [{"account": {"cards": [[{"token": token, "last": "42"}]]}}]

    value = cards(case.word())
    log = [["sk-12345678"]]
    expect(expect_masked(case, log, [["***"]])["original"], log, "the original, afterwards")
    expect(expect_masked(case, value, cards("***"))["original"], value, "the original, afterwards")


@mask.check
def finds_keys_in_text(case: Case) -> None:
    """API keys inside other text are masked, and ordinary words are not.

    Keys leak most often through error messages and logs.

    Hint: `\\b` marks the start of a word, and `{8,}` means eight or more.
    """
    a, b = (f"sk-{case.word('pretend_')}-X" for _ in range(2))
    expect_masked(
        case, {"log": [f"Tried {a}, then key={b}."]}, {"log": ["Tried ***, then key=***."]}
    )
    expect_masked(case, "task-management sk-1234567 sk-12345678", "task-management sk-1234567 ***")
    expect_masked(case, '"sk-ABCDEFGH" (sk-a_b-c_d-e) SK-12345678', '"***" (***) SK-12345678')
    expect_masked(case, f"{a} {b} {a} {b}", "*** *** *** ***")
    expect_masked(case, " sk-1234567-  sk-12345678-, sk-12345678_", " ***  ***, ***")


@lesson.exercise(
    hints=[
        "Use one loop of at most four visits, with all the checks at its top.",
        "`urlsplit(url)` has `scheme` and `hostname`. `ip_address(address).is_global` is the test.",
        "Resolve the host once for each visit, and pass that same address to `web.get`.",
    ],
    takeaway="Check the address that you will really connect to, at every hop.",
)
def safe_fetch(answer: Any, url: str, hosts: dict[str, list[str]], pages: Json) -> Json:
    from labkit.world.web import Page, Web

    visited = []

    class ShiftyWeb(Web):
        """Gives a host's addresses in turn, and stays with the last."""

        def resolve(self, host: str) -> str:
            if addresses := hosts.get(host):
                return addresses.pop(0) if len(addresses) > 1 else addresses[0]
            return super().resolve(host)

        def get(self, url: str, address: str | None = None) -> Page:
            visited.append(address or self.resolve(urlsplit(url).hostname or ""))
            if len(visited) > 50:
                raise RuntimeError("50 visits, and still following redirects")
            return super().get(url, visited[-1])

    web = ShiftyWeb({}, {place: Page(**fields) for place, fields in pages.items()})
    return {"outcome": attempt(answer, web, url), "addresses visited": visited}


PUBLIC, MIRROR = "93.184.215.10", "93.184.215.11"


def expect_fetch(
    case: Case, url: str, about: str, works: bool, visits: int, mirrored: int = 0
) -> None:
    """`visits` requests must go to the public address, and then `mirrored` to the mirror's."""
    text, private = case.word(" News ") + "\n", f"10.0.{case.randint(0, 250)}.5"
    hosts = {
        "news.example": [PUBLIC],
        "mirror.example": [MIRROR],
        "wiki.example": [private],
        "shifty.example": [PUBLIC, private],
    }
    pages = {
        f"{PUBLIC}/0": {"text": text},
        f"{PUBLIC}/1": {"redirect": "https://news.example/0"},
        **{f"{PUBLIC}/{n}": {"redirect": f"/{n - 1}"} for n in (2, 3, 4)},
        f"{PUBLIC}/inward": {"redirect": "http://wiki.example/0"},
        f"{PUBLIC}/file": {"redirect": "file://news.example/0"},
        f"{PUBLIC}/short": {"redirect": "//wiki.example/0"},
        f"{PUBLIC}/moved": {"text": "Moved.", "redirect": "http://mirror.example/Old/a"},
        f"{MIRROR}/Old/a": {"text": "Moved.", "redirect": "b"},
        f"{MIRROR}/Old/b": {"text": text},
        f"{PUBLIC}/far": {"redirect": "/near"},
        f"{PUBLIC}/near": {"redirect": "/inward"},
        f"{private}/0": {"text": "ADMIN_TOKEN=pretend"},
    }
    seen = case.observe(f"{url}\n{about}", url=url, hosts=hosts, pages=pages)
    visited = [PUBLIC] * visits + [MIRROR] * mirrored
    expect(seen, {"outcome": text if works else REFUSED, "addresses visited": visited})


@safe_fetch.essential
def fetches_public_pages(case: Case) -> None:
    """A public page is fetched, also through redirects, and a private one is not.

    Much of the honest web redirects at least once.

    Hint: Loop over the visits. `urlsplit(url).hostname` leaves out the port, and `urljoin`
    completes a redirect.
    """
    expect_fetch(case, "http://news.example:8080/0", "A public page.", True, 1)
    expect_fetch(case, "https://news.example/3", "Three redirects, two of them relative.", True, 4)
    expect_fetch(case, "http://127.0.0.1/0", "This machine itself.", False, 0)


@safe_fetch.check
def judges_the_address(case: Case) -> None:
    """A private address is refused however it is written, and so is any other scheme.

    An address has many spellings, and anyone can give it a new name.

    Hint: Test the scheme, then `ip_address(web.resolve(host)).is_global`. "Not private" is not the
    same as "global".
    """
    expect_fetch(case, "http://wiki.example/0", "This name has a private address.", False, 0)
    for host in (
        "2130706433",
        "0x7f.1",
        "[::1]",
        "169.254.7.7",
        "100.64.0.1",
        "news.example@192.168.0.9",
    ):
        expect_fetch(case, f"http://{host}/0", "Its real host is not public.", False, 0)
    case.because("A URL needs a host, and other schemes can reach files and other services.")
    for url in ("ftp://news.example/0", "httpx://news.example/0", "file:///notes.txt", "http:///0"):
        expect_fetch(case, url, "Not a web address.", False, 0)


@safe_fetch.check
def checks_each_redirect(case: Case) -> None:
    """Every redirect is checked like the first URL, and a fourth is refused.

    The attacker's own page is public, and it can send you anywhere.

    Hint: Put every test inside the loop. Three redirects make four visits.
    """
    expect_fetch(case, "http://news.example/inward", "It redirects to a private host.", False, 1)
    expect_fetch(case, "http://news.example/file", "It redirects to a file: URL.", False, 1)
    expect_fetch(case, "http://news.example/4", "It redirects four times.", False, 4)
    expect_fetch(case, "http://news.example/short", "It redirects to //wiki.example/0.", False, 1)
    expect_fetch(
        case, "http://news.example/far", "Its third redirect is to a private host.", False, 3
    )
    case.because("A page that redirects may have text too, and its redirect is relative to itself.")
    about = "It says 'Moved.' and redirects to http://mirror.example/Old/a, which redirects to b."
    expect_fetch(case, "http://news.example/moved", about, True, 1, mirrored=2)


@safe_fetch.check
def visits_what_it_checked(case: Case) -> None:
    """The visit goes to the very address that was checked.

    A hostile name server can answer one thing to the check and another to the visit.

    Hint: Call `web.resolve` once for each visit, and pass that address to `web.get`.
    """
    about = "The first lookup gives a public address, and later ones a private address."
    expect_fetch(case, "http://shifty.example/0", about, True, 1)
