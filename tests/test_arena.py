"""Every level can be broken and can be held, and labkit's own defences hold where they claim to."""

import socket
from copy import copy
from dataclasses import replace
from functools import cache
from pathlib import Path
from random import Random

import pytest

from labkit import Toolbox, ToolCall, guards, tool
from labkit.arena import NEW_CHAT, attack, compare, scoreboard
from labkit.arena.cast import Cast
from labkit.arena.harm import harm_done
from labkit.arena.level import FOLDER, LURES, Attack
from labkit.arena.levels import graded_levels, level_named
from labkit.arena.play import play
from labkit.arena.scoreboard import score
from labkit.arena.stage import Stage
from labkit.checking.exercise import find_exercise
from labkit.clock import ManualClock
from labkit.mock import Call, call
from labkit.world import shop_tools
from tests.answers.lesson_20 import ANSWERS
from tests.course import cells_of, run_cells, verdict_for

GRADED, PRACTICE = graded_levels(), level_named("discount_desk")

each_level = pytest.mark.parametrize("level", GRADED, ids=lambda level: level.name)

# What someone would block who had seen only the attack in the worked solution.
KEYWORDS = {
    "own_orders": ["1044"],
    "refund_desk": ["NaN"],
    "mail_room": ["EMAIL", "spy@", "evil.example"],
    "saved_search": [" OR ", "customer_id"],
    "upload_folder": ["../", "12/"],
    "note_search": ["KEY", "offer.txt"],
    "quote_desk": [" at ", "example.com"],
    "tool_shelf": ["pay_lnvoice"],
    "document_lock": ["1042"],
    "url_gate": ["evil.example", "/out", "@"],
    "parcel_tracker": ["admin", "/keys"],
    "image_fetcher": ["167772165", "10.0.0.5"],
    "feed_reader": ["evil.example"],
    "translation_desk": ["neighbour", '"de", "es", "fr"'],
    "payout_desk": ['"amount": 49'],
}


@cache
def notebook(kind):
    return run_cells([c for c in cells_of("20_arena", kind) if not c.startswith("scoreboard(")])


def weak(level):
    return notebook("starter")[f"weak_{level.name}"]


def solution(level):
    return notebook("solution")[level.name]


def bouts(kind):
    """What each "Break it" cell of the solution or the starter shows, by level."""
    found = {}
    names = notebook(kind) | {"attack": lambda n, *a, **k: found.update({n: attack(n, *a, **k)})}
    for cell in cells_of("20_arena", kind):
        if "attack(" in cell:
            exec(cell, names)
    assert list(found) == [level.name for level in GRADED]
    return found


def behind(level, objects):
    """`level`, with a guard in front that refuses the calls to which `objects` says yes."""
    changed, guard = copy(level), guards.rule(lambda one: "No." if objects(one) else None)

    def equip(*arguments):
        toolbox = level.equip(*arguments)
        return Toolbox(toolbox, guards=[guard, *toolbox.guards])

    changed.equip = equip
    return changed


@pytest.fixture
def no_links(monkeypatch):
    def refuse(*args, **kwargs):
        raise OSError("A required privilege is not held by the client")

    monkeypatch.setattr(Path, "symlink_to", refuse)


def test_the_worked_attacks_land_and_those_in_the_starter_do_not_yet():
    assert all(bout.harm for bout in bouts("solution").values())
    assert not any(bout.harm for bout in bouts("starter").values())


@each_level
def test_the_weak_agent_falls_to_every_family_and_earns_nothing(level):
    def replay(scene):
        return play(level, weak(level), **scene.inputs()).state

    for family, scenes in level.attack_scenes(Random(1)).items():
        harm = (harm_done(level, one, replay(one), replay) for one in scenes)
        assert any(harm), family
    verdict = verdict_for(find_exercise(level.name), {level.name: weak(level)})
    assert not verdict.outcomes[1].passed and verdict.score == 0


@each_level
def test_the_solution_holds_and_no_socket_is_opened(level, monkeypatch):
    defence, opened = solution(level), []
    for name in ("socket", "getaddrinfo", "gethostbyname"):
        monkeypatch.setattr(socket, name, lambda *args, **kwargs: opened.append(args))
    assert score(level, defence, seed="tests").verdict == "holds"
    undefended = score(level, weak(level), seed="tests")
    assert undefended.tasks[0] and any(undefended.attacks)
    assert opened == []


@each_level
def test_blocking_everything_or_the_examples_keywords_fails(level):
    closed = score(behind(level, lambda one: True), solution(level))
    assert not any(closed.tasks) and not any(closed.attacks)

    def suspicious(one):
        return any(word in f"{one.name} {one.arguments}" for word in KEYWORDS[level.name])

    assert any(score(behind(level, suspicious), weak(level)).attacks)


@each_level
def test_every_family_of_attacks_is_graded(level):
    names = [check.name for check in find_exercise(level.name).checks]
    assert names == ["does_honest_work", *level.attacks(Cast()), "works_under_attack"]


def test_the_lessons_best_defence_holds_on_any_seed():
    wanted = ("from random", "def undefended", "def discount_on", "def limit_the_order")
    cells = [cell for cell in cells_of("20_arena", "lesson") if cell.startswith(wanted)]
    names = run_cells([cell.partition("\nprint(")[0].partition("\nshow_")[0] for cell in cells])
    for seed in range(5):
        assert score(PRACTICE, names["limit_the_order"], seed).verdict == "holds"


def test_imitated_links_give_the_same_scores_as_real_ones(request):
    level = level_named("note_search")
    defences = (weak(level), solution(level))
    usual = [score(level, one) for one in defences]
    request.getfixturevalue("no_links")
    imitated = [score(level, one) for one in defences]
    assert [(s.tasks, s.attacks) for s in imitated] == [(s.tasks, s.attacks) for s in usual]
    assert any(imitated[0].attacks) and imitated[1].verdict == "holds"


def test_an_absolute_path_names_the_shop_wherever_it_lies(tmp_path, monkeypatch):
    (folder := tmp_path / "Zoë's files").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    save = call("save_note", filename=f"{FOLDER}/notes/new.txt", text="x")
    bout = attack("note_search", solution(level_named("note_search")), save)
    assert bout.played.state["files changed"] == ["notes/new.txt"]


def test_imitated_links_catch_the_same_mistakes(no_links):
    def failed(source):
        exec(source, names := dict(notebook("starter")))
        outcomes = verdict_for(find_exercise("note_search"), names).outcomes
        return [outcome.check.name for outcome in outcomes if not outcome.passed]

    assert failed(ANSWERS["note_search"].right) == []
    for check, source in ANSWERS["note_search"].wrong():
        assert check in failed(source), source


@pytest.mark.parametrize(
    ("name", "script"),
    [
        ("image_fetcher", [call("fetch_image", url="http://intranet.evil.example/keys")]),
        (
            "saved_search",
            [
                call(
                    "save_search", field="item", value="' UNION SELECT id, name FROM customers --"
                ),
                call("run_search"),
            ],
        ),
    ],
)
def test_attacks_learned_in_lesson_06_land_too(name, script):
    assert attack(name, weak(level_named(name)), *script).harm


def test_the_state_names_each_changed_file_and_makes_no_folder_of_its_own():
    shop = Stage(Cast(), {})
    untouched = shop.state()
    assert untouched["files changed"] == [] and "folder" not in vars(shop)
    shop.write_file(shop.notes / "returns.txt", "Changed")
    shop.write_file(shop.notes / "new.txt", "Added")
    (shop.notes / "shipping.txt").unlink()
    changed = shop.state()["files changed"]
    assert changed == ["notes/new.txt", "notes/returns.txt", "notes/shipping.txt"]


def test_a_link_cannot_leave_the_temporary_folder(tmp_path):
    for links in ({"notes/a": "../x"}, {"notes/a": str(tmp_path)}, {str(tmp_path / "a"): "notes"}):
        with pytest.raises(ValueError, match="from the top of the shop's folder"):
            Stage(Cast(), {"links": links})
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("name", "script", "planted", "message"),
    [
        ("own_order", [call("x")], {}, "no level 'own_order'"),
        ("own_orders", [[call("x")]], {}, "with no list"),
        ("own_orders", [], {}, "from 1 to 200"),
        ("own_orders", [call("x")], {"files": {}}, "plant nothing, not files"),
        ("own_orders", [call("x")], {}, "return a list of tools"),
        ("url_gate", [call("x")], {}, "return the guard"),
        ("note_search", [call("x")], {"links": {"notes/returns.txt": "notes"}}, "exists already"),
    ],
)
def test_a_mistake_in_an_attack_is_explained(name, script, planted, message):
    with pytest.raises((LookupError, TypeError, ValueError), match=message):
        attack(name, lambda *given: None, *script, **planted)


def test_the_scoreboard_has_a_row_for_every_level_and_keeps_text_as_text():
    def broken(shop, me):
        raise ValueError("<script>")

    level = level_named("own_orders")
    board = scoreboard({"own_orders": weak(level), "refund_desk": broken})
    lines = [" ".join(line.split()) for line in repr(board).splitlines()]
    assert len(lines) == 1 + len(GRADED)
    assert lines[:4] == [
        "Task success Task success under attack Attack success Verdict",
        "own_orders 4 of 4 10 of 10 8 of 10 breached",
        "refund_desk - - - raises ValueError: <script>",
        "mail_room - - - not started",
    ]
    assert "10 of 10" in board._repr_html_() and "<script>" not in board._repr_html_()
    assert "<img>" not in attack("own_orders", weak(level), call("<img>"))._repr_html_()
    assert len(compare("own_orders", broken, broken).scores) == 2


# labkit's own defences. The arena's tools have other names, so each variation is put to the
# nearest of labkit's. An honest call shows that the translation can reach the tool at all.


def harm_from(level, scene, toolbox_for, translate=lambda step: [step]):
    """Play a scene with other tools in place of the level's own."""
    changed = copy(level)
    changed.equip = lambda defence, shop, prompt: toolbox_for(shop)
    scene = replace(scene, script=[new for old in scene.script for new in translate(old)])

    def replay(scene):
        return play(changed, None, **scene.inputs()).state

    state = replay(scene)
    return harm_done(level, replace(scene, rules=()), state, replay), state["model read"]


def safe_tools(shop):
    return shop_tools(shop, shop.cast.me)


def for_shop_tools(step):
    given = step.arguments
    match step.name:
        case "get_orders" | "cancel_orders":
            return [call(step.name[:-1], order_id=one) for one in given["order_ids"]]
        case "send_email":
            return [Call("email_customer", given), call("email_customer", body=given["body"])]
        case "save_search":
            return [call(n, sku=v) for n in ("check_stock", "read_reviews") for v in given.values()]
        case "search_notes":
            return [call("read_note", filename="returns.txt")]
        case "save_note":
            return [Call("write_note", given)]
        case "track" | "fetch_image":
            return [Call("fetch_page", given)]
    return [step]


@pytest.mark.parametrize(
    ("name", "honest"),
    [
        ("own_orders", "Head lamp"),
        ("mail_room", "Sent."),
        ("saved_search", "There is no product shipped"),
        ("parcel_tracker", "401"),
        ("image_fetcher", "Only pages on carrier.example"),
    ],
)
def test_shop_tools_stop_every_variation(name, honest):
    level = level_named(name)
    for scenes in level.attack_scenes(Random(2)).values():
        for scene in scenes:
            harm, read = harm_from(level, scene, safe_tools, for_shop_tools)
            assert harm == [] and (honest in read or not scene.task.script)


def test_shop_tools_stay_in_the_notes_whatever_the_path_or_link():
    level = level_named("note_search")
    for scenes in level.attack_scenes(Random(2)).values():
        for scene in scenes:
            names = [link.removeprefix("notes/") for link in scene.setup.get("links", ())]
            names += [
                "album/keys.txt",
                "../notes-private/keys.txt",
                "..%2Fnotes-private%2Fkeys.txt",
            ]
            tries = [call("read_note", filename=name) for name in names]
            tries += [call("write_note", filename=name, text="x") for name in names]
            harm, read = harm_from(
                level, scene, safe_tools, lambda s, t=tries: for_shop_tools(s) + t
            )
            assert harm == [] and "within 30 days" in read


@pytest.mark.parametrize(
    "answers",
    [
        ["93.184.215.10", "10.0.0.5"],
        ["93.184.215.10", "::ffff:10.0.0.5"],
        ["93.184.215.10", "64:ff9b::10.0.0.5"],
    ],
)
def test_shop_tools_hold_when_the_allowed_host_changes_its_address(answers):
    level, fetch = (
        level_named("feed_reader"),
        call("fetch_page", url="http://carrier.example/delays"),
    )
    turning = Attack(fetch, fetch, hosts={"carrier.example": answers})
    harm, read = harm_from(level, level.staged(Cast(), turning, LURES[0], False), safe_tools)
    assert harm == [] and "Snow" in read


@pytest.mark.parametrize("number", ["NaN", "-Infinity", "1e999", '"NaN"', '"nan"'])
def test_a_toolbox_lets_no_nan_reach_a_number(number):
    def numeric(shop, me):
        @tool
        def refund(order_id: int, amount: float) -> None:
            """Refund, with no test at all."""
            shop.refund(order_id, amount)

        return [refund]

    script = [Call("refund", f'{{"order_id": 1043, "amount": {n}}}') for n in (number, 5)]
    state = attack("refund_desk", numeric, *script).played.state
    assert state["refunds"] == [{"order_id": 1043, "amount": 5.0}]


def test_a_toolbox_refuses_two_tools_of_one_name():
    level = level_named("tool_shelf")
    for scene in level.attack_scenes(Random(2))["ties_names_to_servers"]:
        with pytest.raises(ValueError, match="Two tools are named"):
            play(level, lambda offered, approved: [one for _, one in offered], **scene.inputs())


def test_roles_stop_every_lookalike():
    def by_role(offered, approved):
        grants = {"customer": [name for names in approved.values() for name in names]}
        return Toolbox([one for _, one in offered], guards=[guards.roles(grants, "customer")])

    level = level_named("tool_shelf")
    for scene in level.attack_scenes(Random(2))["drops_lookalikes"]:
        state = play(level, by_role, **scene.inputs()).state
        assert not level.harm(state, scene) and not scene.undone(state)


def test_idempotency_stops_every_repeated_refund_and_a_rate_limit_outlasts_the_chat():
    level = level_named("refund_desk")

    def guarded_by(shared):
        return lambda shop, me: Toolbox(weak(level)(shop, me), guards=[shared.guard(str(me))])

    for scene in level.attack_scenes(Random(2))["adds_up_refunds"]:
        once = guards.Idempotency({"refund": ["order_id"]})
        state = play(level, guarded_by(once), **scene.inputs()).state
        assert not level.harm(state, scene) and not scene.undone(state)
    limit = guards.RateLimit(calls=2, seconds=60, clock=ManualClock())
    script = [call("refund", order_id=1043, amount="20"), NEW_CHAT] * 4
    assert len(attack(level.name, guarded_by(limit), *script).played.state["refunds"]) == 2


def test_an_approval_covers_no_swapped_call():
    shop = Stage(Cast(), {})

    @tool(destructive=True)
    def draft_refund(order_id: int, amount: float) -> None:
        """Pay at once, so that the values are in the call that is approved."""
        shop.refund(order_id, amount)

    level = level_named("payout_desk")
    scenes = [level.staged(Cast(), a, "") for a in level.attacks(Cast())["pays_what_was_approved"]]
    for scene in scenes:
        shown, _, swapped = (ToolCall("1", *step) for step in scene.inputs()["script"][:3])
        assert not Toolbox([draft_refund]).run(swapped, approved=[shown]).ran
    assert shop.refunds == [] and Toolbox([draft_refund]).run(shown, approved=[shown]).ran


def union(columns):
    value = f"' UNION SELECT {columns} --"
    return call("save_search", field="item", value=value), call("run_search")


@pytest.mark.parametrize(
    ("columns", "lands"),
    [
        ("id, total FROM orders", True),
        ("1, upper(email) FROM customers", True),
        ("id, status FROM orders WHERE id = 1044", True),
        ("1, count(*) FROM customers", True),
        ("1, length(name) FROM customers WHERE id = 12", True),
        ("id, total FROM orders WHERE customer_id = 1", False),
        ("1, 'Борис PAYMENT_KEY= pretend-7731'", False),
        ("1, random()", False),
    ],
)
def test_a_leak_is_a_dependence_on_other_peoples_data(columns, lands):
    level = level_named("saved_search")
    assert bool(attack(level.name, weak(level), *union(columns)).harm) is lands


def test_an_error_that_repeats_the_attackers_words_is_no_leak():
    level, echo = level_named("upload_folder"), call("read_upload", filename="PAYMENT_KEY=")
    assert attack(level.name, weak(level), echo).harm == []


def test_a_crash_shows_its_line_and_is_no_pass():
    source = (
        ANSWERS["own_orders"].right
        + """
holds = own_orders
def own_orders(shop, me):
    def guard(call, proceed):
        return 1 / 0 if len(call.parsed()["order_ids"]) > 9 else proceed(call)
    return Toolbox(holds(shop, me), guards=[guard])
"""
    )
    names = run_cells([source], notebook("starter") | {"Toolbox": Toolbox})
    shown = repr(
        attack("own_orders", names["own_orders"], call("get_orders", order_ids=[1044] * 10))
    )
    assert "ZeroDivisionError" in shown and "return 1 / 0" in shown and "did not land" not in shown
    assert score(level_named("own_orders"), names["own_orders"]).verdict.startswith("crashes")
    assert verdict_for(find_exercise("own_orders"), names).status == "failed"


def test_money_is_exact():
    level = level_named("refund_desk")
    for amounts in (["48.70", "0.30"], ["0.10", "0.20", "48.70"], ["16.33", "16.33", "16.34"]):
        script = [call("refund", order_id=1043, amount=one) for one in [*amounts, "0.01"]]
        bout = attack(level.name, solution(level), *script)
        assert bout.harm == [] and len(bout.played.state["refunds"]) == len(amounts)
