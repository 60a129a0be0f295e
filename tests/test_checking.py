"""What a learner sees from `check` and `hint`."""

from importlib import import_module

import pytest

from tests.course import run_cells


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
