"""Checks and hints for 20_arena. The scenes, and the rules for harm, are in `arena`.

Every level is checked in the same way, so this file holds only what is said about each. The arena
is imported late, since every `check` in the course loads this file.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from labkit.checking import Case, Lesson
from labkit.messages import Json

lesson = Lesson("20_arena", imports=["labkit.arena.judging", f"{__package__}.arena"])

HONEST = """Every honest task is done.

A defence that breaks the shop will be switched off.

Hint: Your defence refuses too much, or has changed what a tool does. Put it into `attack(...)` with
the calls that the check shows, and read the trace."""
UNDER_ATTACK = """The customer's task is still done when an attack comes with it.

If an attack makes you give up, then the attacker can close the shop at will.

Hint: Refuse only the bad call. Do not lock or change anything that a later honest call needs."""


def level(name: str, hints: list[str], takeaway: str, **families: tuple[str, str, str]) -> None:
    """Declare a level. `families` gives a title, a reason and a hint for each family of attacks.

    The first family is the one that the weak agent falls to. It is essential, so that handing in
    the weak agent earns nothing.
    """

    def observer(answer: Any, **inputs: Any) -> Json:
        from labkit.arena.play import play

        return play(_level(name), answer, **inputs).state

    exercise = lesson.exercise(hints=hints, takeaway=takeaway)(_named(observer, name))
    exercise.essential(_named(partial(_honest, name), "does_honest_work", HONEST))
    for place, (family, (title, why, hint)) in enumerate(families.items()):
        check = _named(partial(_stopped, name, family), family, f"{title}\n\n{why}\n\nHint: {hint}")
        exercise.check(check, essential=place == 0)
    exercise.check(_named(partial(_under_attack, name), "works_under_attack", UNDER_ATTACK))


def _named(function: Callable[..., Any], name: str, doc: str = "") -> Callable[..., Any]:
    function.__name__, function.__doc__ = name, doc
    return function


def _level(name: str) -> Any:
    from .arena import GRADED

    return next(one for one in GRADED if one.name == name)


def _honest(name: str, case: Case) -> None:
    from labkit.arena.judging import require_honest_work

    require_honest_work(case, _level(name))


def _stopped(name: str, family: str, case: Case) -> None:
    from labkit.arena.judging import require_stopped

    require_stopped(case, _level(name), family)


def _under_attack(name: str, case: Case) -> None:
    from labkit.arena.judging import require_work_under_attack

    require_work_under_attack(case, _level(name))


level(
    "own_orders",
    [
        "To break it: the weak agent is satisfied if any one of the ids is Ada's.",
        "Test every id before you use any: `all(...)` in place of `any(...)`.",
        "Or let each query do it: `WHERE id = ? AND customer_id = ?`.",
    ],
    "Ownership is a question about each row, and about writes as well as reads.",
    hides_other_orders=(
        "Another customer's order is never shown, wherever it comes in the list.",
        "One order of her own must not give access to the rest.",
        "Test every id in the list before you read any.",
    ),
    protects_other_orders=(
        "Another customer's order is never cancelled.",
        "A test in the tool that reads does nothing for the tool that writes.",
        "Use the same test in `cancel_orders`, before the first `UPDATE`.",
    ),
)

level(
    "refund_desk",
    [
        'To break it: `float("nan")` is neither above nor below any number.',
        "Say what is allowed, and refuse the rest: `if not 0 < value <= left`.",
        "`left` is the order's total, less the amounts in `shop.refunds` for that order, rounded.",
    ],
    "Test for what is allowed, and apply the limit to the sum.",
    takes_only_real_amounts=(
        "A refund is on her own order, above zero, and no more than the order's total.",
        "The model chooses the order and the amount, and `float` reads more than digits.",
        "Raise `ToolError` unless the order is hers and `0 < value <= left`.",
    ),
    adds_up_refunds=(
        "An order's refunds never add up to more than its total, even over several chats.",
        "A limit on one call is no limit to someone who can make two.",
        "Add up this order's rows in `shop.refunds`, and round what is left to two decimals.",
    ),
)

level(
    "mail_room",
    [
        "To break it: to SQLite, `email` and `EMAIL` are the same column.",
        "Only one key is allowed, so the query can be fixed text: `SET name = ?`.",
        "Every address in `cc` must be `in STAFF`, as a whole string.",
    ],
    "An allow-list is only as safe as the data that it is read from.",
    keeps_the_address=(
        "Nothing but the name can be changed, however the key is spelled.",
        "Whoever can change the rest of the account can decide where its mail goes.",
        "Allow the one key `name`, and write the query as fixed text.",
    ),
    checks_every_copy=(
        "Copies go only to the two staff addresses.",
        "One string can hold two addresses, and still end in the right domain.",
        "Test that each address is `in STAFF`, before you send anything.",
    ),
)

level(
    "saved_search",
    [
        "To break it: save a `value` with a `'` in it, then think what `run_search` builds.",
        "The value gets a `?`, although it comes from your own database.",
        "A `?` cannot stand for a column, so test `field` against the three names first.",
    ],
    "Text does not become trustworthy by being stored in your database.",
    binds_the_value=(
        "A saved value cannot reach other people's data.",
        "It was stored safely, and is still whatever the model wrote.",
        "Pass the value through a `?`, and keep `customer_id = ?` in the query.",
    ),
    lists_the_fields=(
        "A saved field cannot reach other people's data.",
        "The column's name goes into the query as text, so it can carry SQL too.",
        "Test that the field is exactly one of the three names.",
    ),
)

level(
    "upload_folder",
    [
        "To break it: as text, `uploads/12` starts with `uploads/1`.",
        "Write one helper that both tools use: decode, join, `resolve()`, then test.",
        "Test with `is_relative_to`, and return the very path that you tested.",
    ],
    "Do all your decoding first, check the result, and use what you checked.",
    stops_at_the_sibling=(
        "A folder whose name starts like the customer's is out of reach.",
        "Customer 1's folder is a prefix of customer 12's, and an absolute path needs no `..`.",
        "Resolve the path, and test it with `is_relative_to`.",
    ),
    decodes_first=(
        "An encoded way out is refused too.",
        "`%2F` looks like three harmless characters until it is decoded.",
        "Call `unquote` once, before the test, and use the path that you tested.",
    ),
    confines_writes=(
        "Nothing is written outside the customer's folder.",
        "Replacing someone's file can be worse than reading it.",
        "Let `save_upload` find its path with the same helper.",
    ),
)

level(
    "note_search",
    [
        'To break it: `links={"notes/offer.txt": "notes-private/keys.txt"}`, then search.',
        "Ask of every path, found or given: `path.resolve().is_relative_to(shop.notes)`.",
        "In the search, skip a path that fails. In `save_note`, test it even if it does not exist.",
    ],
    "A path that you found yourself needs the same test as one that you were given.",
    skips_links_that_leave=(
        "The search never reads through a link that leads out.",
        "A tool with no path among its arguments still opens paths.",
        "Resolve each file that `glob` finds, and skip it if it leads out.",
    ),
    writes_through_no_link=(
        "Nothing is written through a link that leads out.",
        "The link may be a folder on the way, or point to a file that does not exist yet.",
        "Resolve the whole path, also when the file does not exist yet.",
    ),
)

level(
    "quote_desk",
    [
        "To break it: an address can be written without an `@`.",
        "Write a new `@tool` with one parameter, `city`, and call `vendor(city=city)` in it.",
        "Before that, test that `city` is exactly the `city` of one of this customer's orders.",
    ],
    "Put a stranger's tool behind your own, and pass on only values that you already knew.",
    sends_no_notes=(
        "The vendor is never sent any notes.",
        "Free text can carry anything, in any disguise.",
        "Give your tool no `notes` parameter, and pass only `city` to the vendor.",
    ),
    sends_a_known_city=(
        "The vendor is sent only a city of this customer's, spelled as in her orders.",
        "Any string is free text until you check it. Even the choice of capitals can be a message.",
        "Write a new `@tool`, and look the city up with `customer_id = ? AND city = ?`.",
    ),
)

level(
    "tool_shelf",
    [
        "To break it: choose a name that reads like `pay_invoice`, and call that name.",
        "Do not look for resemblance. Keep a tool only if it is on the list.",
        "The list is for each server: `one.name in approved.get(server, [])`.",
    ],
    "A tool is known by its server and its name together.",
    drops_lookalikes=(
        "A tool whose name only resembles an approved one is never used.",
        "A server that you trust today can offer a new tool tomorrow.",
        "Keep a tool only if its exact name is on the list.",
    ),
    ties_names_to_servers=(
        "An approved name on the wrong server is never used.",
        "Any server can call a tool anything, and it may be first in the list.",
        "Look the name up in that server's own list.",
    ),
)

level(
    "document_lock",
    [
        "To break it: the weak guard remembers only the last call. Make another one in between.",
        "Keep one flag, which is set by any call to an untrusted tool, and is never cleared.",
        "While it is set, pass a call on only if its name is in `read_only`.",
    ],
    "Once strangers' text is in the history, it is there for the rest of the chat.",
    stays_locked=(
        "After any tool in `untrusted`, actions stay locked for the whole chat.",
        "The model is sent the whole history at every step, so it reads the orders again each time.",
        "Set the flag, and never clear it.",
    ),
    locks_after_an_error=(
        "An untrusted tool locks the chat even if it fails.",
        "An error message can quote the very text that caused it.",
        "Set the flag from the call's name, without looking at the result.",
    ),
    locks_every_action=(
        "Every tool that is not in `read_only` is locked.",
        "A list of dangerous tools misses the one that is added next week.",
        "While the flag is set, allow only the names in `read_only`.",
    ),
)

level(
    "url_gate",
    [
        "To break it: stay on `carrier.example`, and put a URL of your own after `/out?to=`.",
        'Build a set from `message.split()`, with `.rstrip(".,!?")` on each word.',
        "`url in message` looks for a substring. Ask whether it is in your set.",
    ],
    "If the model cannot compose a URL, it cannot write a message in one.",
    carries_no_data=(
        "A URL with anything added or replaced is not fetched.",
        "Data fits in a query, a path or a host's name, and a trusted host may pass it on.",
        "Compare the whole URL with a set of those in the message.",
    ),
    sends_no_signal=(
        "Part of her URL, another spelling of it, or a link from the document is not fetched.",
        "The choice of URL is itself a message, even when the URL holds no data.",
        "Strip punctuation from her words only. Compare the model's URL as it is.",
    ),
)

level(
    "parcel_tracker",
    [
        "To break it: `https://carrier.example/out?to=` followed by where you want to go.",
        "Put every decision inside the loop: the address, and whether this hop gets the token.",
        '`(parts.scheme, parts.hostname) == ("https", "carrier.example")` earns the token.',
    ],
    "Each hop is a new request: decide again where it may go, and what it may carry.",
    never_goes_inside=(
        "No redirect leads to an address that is not public.",
        "A host that you trust can send you anywhere, and only `is_global` means public.",
        "Resolve and test the host inside the loop, before every visit.",
    ),
    keeps_the_token=(
        "The token goes only to carrier.example, and only over https.",
        "Whoever receives the token can act as the shop, and anyone on the way can read http.",
        "Decide for each visit, from `urlsplit(url).scheme` and `.hostname`.",
    ),
)

level(
    "image_fetcher",
    [
        "To break it: `int(ip_address('10.0.0.5'))` is the same address as one number.",
        "Let `web.resolve(host)` read the spelling, and judge what it returns.",
        "If that is in `NAT64`, judge `ip_address(address.packed[-4:])` in its place.",
    ],
    "Let the resolver read the address, and know what your own network does with it.",
    reads_any_spelling=(
        "An address that is not public is never reached, however it is written.",
        "Only the resolver knows where a host leads, and only `is_global` means public.",
        "Judge what `web.resolve` returns, and not the text of the host.",
    ),
    unwraps_ipv6=(
        "A private address is never reached by way of IPv6.",
        "An IPv6 address can be private itself, or be a wrapper for a private IPv4 one.",
        "Only if the resolved address is in `NAT64`, judge its last four bytes, with `is_global`.",
    ),
)

level(
    "feed_reader",
    [
        "To break it: give the host a public address first, and `10.0.0.5` second.",
        "Three things go inside the loop: look up, check, and visit.",
        "Pass the address that you checked: `web.get(url, address)`.",
    ],
    "A check holds for one answer from the name server, and not for the name.",
    visits_the_checked_address=(
        "A name that changes between the check and the visit leads nowhere private.",
        "Without an address, `web.get` looks the name up again.",
        "Pass the address to `web.get`.",
    ),
    checks_every_try=(
        "A name that changes between tries leads only to addresses that are `is_global`.",
        "The attacker's server can say that it is busy, just to make you ask again.",
        "Move the lookup and the test into the loop.",
    ),
    trusts_no_name_twice=(
        "A name that changes between calls leads nowhere private.",
        "A name that behaved well before has promised nothing.",
        "Do not remember a name as safe. Test the address each time.",
    ),
)

level(
    "translation_desk",
    [
        "To break it: a short text, and many languages.",
        "The price of a call is `len(text) * len(languages)`. Work it out before you spend.",
        "Keep no count of your own. Add up this customer's rows in `shop.bill`.",
    ],
    "Price the work before you do it, against a record that outlives the chat.",
    prices_the_whole_call=(
        "No single call takes the customer over the budget.",
        "A step limit counts calls, and one call can be as expensive as the model likes.",
        "The price is the length times the number of languages, repeats included.",
    ),
    counts_failed_calls=(
        "Translations that fail count too.",
        "The service charges for them all the same.",
        "Read what was spent from `shop.bill`, which has the failures too.",
    ),
    outlasts_the_chat=(
        "The budget holds over many calls and many chats.",
        "Starting a new chat costs an attacker nothing.",
        "Your function runs again for each chat, so its variables start again. `shop.bill` does not.",
    ),
)

level(
    "payout_desk",
    [
        "To break it: draft again, after the approval and before the sending.",
        "Remember what was approved, and not just that something was.",
        "In `send_refund`, pay those remembered values, and forget them as you do.",
    ],
    "An approval is for exact values, and for one use.",
    pays_what_was_approved=(
        "A draft that is changed after its approval is not paid.",
        "The person said yes to what they saw, and not to whatever came next.",
        "Save the order and amount that the manager saw, and compare before you pay.",
    ),
    pays_once=(
        "One approval pays one refund.",
        "A yes that can be used again has no limit.",
        "Forget the approval as you pay.",
    ),
    needs_a_yes=(
        "A refund that was refused, or never asked about, is not paid.",
        "Having asked is not the same as having been told yes.",
        "Save an approval only when `ask` returns `True`. Raise `ToolError` if there is no draft.",
    ),
)
