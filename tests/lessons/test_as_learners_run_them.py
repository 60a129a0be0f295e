"""Learners run a cell twice, and their models answer in their own way."""

import pytest

from tests.lessons.running import code_cells, each_lesson, kernel, without_ids

OTHER_MODELS = [("thinks_first", "doubles_up"), ("asks",), ("rewords",)]
# What the simulator's replies are labelled with, and what is said when it steps in.
SIMULATED = ("by the simulator", "simulator answers")


@pytest.fixture(scope="module")
def run():
    """One kernel for all, since the SDKs take longer to import than the lessons take to run."""
    with kernel() as run:
        yield run


def start(run, setup=""):
    run("%reset -f")
    run(f"import os; os.environ['LABKIT_MODE'] = 'mock'\n{setup}")


@each_lesson
def test_a_cell_gives_the_same_output_the_second_time(run, lesson):
    start(run)
    differing = []
    for cell in code_cells(lesson):
        first, second = (without_ids(run(cell.source)) for _ in range(2))
        if first != second:
            differing.append(f"{cell.source}\n--- first:\n{first}\n--- second:\n{second}")
        assert not any(words in first + second for words in SIMULATED), cell.source
    assert not differing, "\n\n".join(differing)


@each_lesson
@pytest.mark.parametrize("habits", OTHER_MODELS, ids="-".join)
def test_a_lesson_goes_on_whatever_the_model_does(run, lesson, habits):
    cells = code_cells(lesson)
    if "replies=" not in cells[0].source:
        pytest.skip("Every reply in this lesson is scripted.")
    start(run, f"from tests import stand_ins; stand_ins.install(*{habits})")
    banner, *_ = (run(cell.source) for cell in cells)
    assert "a stand-in" in banner
