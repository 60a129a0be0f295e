"""Every lesson on a real model. On two cores the large one needs about 20 minutes."""

import os

import pytest

from tests.lessons.running import code_cells, each_lesson, kernel

MODEL = os.environ.get("LABKIT_TEST_LESSONS_ON")


@each_lesson
@pytest.mark.skipif(not MODEL, reason="Set LABKIT_TEST_LESSONS_ON to small or large.")
def test_a_lesson_runs_to_its_end(lesson):
    with kernel(1800, LABKIT_MODE="local", LABKIT_LOCAL_MODEL=MODEL) as run:
        banner, *_ = (run(cell.source) for cell in code_cells(lesson))
    assert "Local mode" in banner
