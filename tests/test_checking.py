"""What a learner sees from `check` and `hint`."""

import json
import subprocess
import sys
from importlib import import_module

import pytest

from labkit.checking.exercise import find_exercise, lessons
from labkit.checking.lesson import Exercise
from labkit.checking.observe import observe
from tests.course import ROOT, run_cells


@pytest.fixture
def shown(capsys):
    def run(*cells):
        run_cells(["from labkit import check, hint", *(f"\n{cell}" for cell in cells)])
        return capsys.readouterr().out

    return run


def test_a_failure_shows_the_case_the_difference_and_the_reason(shown):
    text = shown(
        'def next_move(reason):\n    print("saw", reason)\n    return "run"', 'check("next_move")'
    )
    for part in (
        "0 of 4 points",
        "Given       the stop reason 'end_turn'",
        "Expected    'answer'",
    ):
        assert part in text
    for part in ("Got         'run'", "saw end_turn", "two ordinary ways", 'hint("next_move")'):
        assert part in text


def test_an_exception_points_at_the_learners_line_once(shown):
    text = shown(
        "def next_move(reason):\n    moves = {}\n    return moves.pop(1)", 'check("next_move")'
    )
    assert text.count("line 4, in next_move: return moves.pop(1)") == 1
    assert "KeyError: 1" in text


def test_a_starter_and_an_unrun_cell_each_say_so(shown):
    assert "not started" in shown(
        "def next_move(r): raise NotImplementedError", 'check("next_move")'
    )
    assert "Run the cell that defines it" in shown('check("next_move")')


def test_a_misspelt_name_gets_a_suggestion(shown):
    with pytest.raises(LookupError, match="Did you mean 'next_move'"):
        shown('check("next_mvoe")')


def test_hints_come_one_at_a_time(shown):
    assert shown('hint("waves")').count("Hint") == 1
    assert shown('hint("waves")').count("Hint") == 2


def test_an_endless_agent_loop_is_stopped_even_if_it_catches_exceptions(shown):
    endless = """def claude_loop(client, question, *rest):
    while True:
        try:
            client.messages.create(model="claude-haiku-5-5", max_tokens=9, messages=[])
        except Exception:
            pass"""
    assert "your loop does not seem to end" in shown(endless, 'check("claude_loop")')


def test_a_busy_loop_is_stopped(shown, monkeypatch):
    monkeypatch.setattr(import_module("labkit.checking.observe"), "CPU_SECONDS", 0.1)
    text = shown("def next_move(reason):\n    while True: pass", 'check("next_move")')
    assert "did not finish" in text and "while True: pass" in text


def test_a_result_that_is_not_plain_data_is_named(shown):
    assert "holds a generator" in shown("def waves(needs): yield []", 'check("waves")')


def test_the_first_hint_fits_the_failure(shown):
    nearly = """
def next_move(reason):
    moves = {"tool_use": "run", "end_turn": "answer", "stop_sequence": "answer"}
    return moves.get(reason, "stop")
"""
    failed = find_exercise("next_move").checks[1]
    text = shown(nearly, 'check("next_move")', 'hint("next_move")')
    assert "next_move: 3 of 4 points" in text and f"FAIL  {failed.title}" in text
    assert failed.hint in text.partition("Hint 1 of")[2]


def test_a_failure_shows_what_the_answer_returned(shown):
    text = shown("def round_trip(*args): return 'My own words'", 'check("round_trip")')
    assert text.startswith("round_trip: 0 of") and "My own words" in text


def test_each_check_that_can_cost_every_point_is_named_in_its_exercise():
    for lesson in lessons():
        text = (ROOT / "exercises" / f"{lesson.name}.ipynb").read_text("utf-8")
        shown = "".join("".join(cell["source"]) for cell in json.loads(text)["cells"])
        titles = [one.title for each in lesson.exercises for one in each.checks if one.essential]
        assert [title for title in titles if title not in shown] == []


def test_the_time_to_import_a_library_is_not_the_answers(tmp_path, monkeypatch):
    busy = "import time\nend = time.process_time() + 0.5\nwhile time.process_time() < end: pass"
    monkeypatch.syspath_prepend(tmp_path)
    for name, status in (("slow_library", None), ("slow_stranger", "stopped")):
        (tmp_path / f"{name}.py").write_text(busy, "utf-8")
        exercise = Exercise("answer", lambda answer: answer(), [], "", ["slow_library"])
        namespace = {"answer": lambda name=name: import_module(name).__name__}
        assert observe(exercise, namespace, {}, time_scale=0.05).get("status") == status


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import labkit; next_move = str; labkit.check('next_move')", ["anthropic", "openai"]),
        ("import labkit._support.json_schema", ["rfc3987_syntax"]),
    ],
)
def test_nothing_slow_is_imported_without_need(code, unwanted):
    code += f"; import sys; sys.exit(bool(sys.modules.keys() & {unwanted}))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


def test_jsonschema_still_checks_the_format_whose_import_waits():
    pytest.importorskip("rfc3987_syntax")
    code = """
from labkit._support.json_schema import Draft202012Validator
conforms = Draft202012Validator.FORMAT_CHECKER.conforms
assert conforms("https://example.com/a", "iri") and not conforms("no such thing", "iri")
"""
    subprocess.run([sys.executable, "-c", code], check=True)
