"""Each lesson's time is worked out from its size, as docs/teaching-notes.md says."""

import re

import jupytext
import pytest

from tests.course import ROOT
from tests.lessons.running import LESSONS

WORDS_A_MINUTE, LINES_A_MINUTE, MINUTES_A_QUESTION = 100, 5, 1


def minutes_for(source):
    total = 0
    for cell in jupytext.read(source).cells:
        if cell.cell_type == "code":
            total += sum(bool(line.strip()) for line in cell.source.splitlines()) / LINES_A_MINUTE
        else:
            total += len(cell.source.split()) / WORDS_A_MINUTE
            total += MINUTES_A_QUESTION * ("quiz" in cell.metadata.get("tags", []))
    return total


def exercise_minutes(name):
    text = (ROOT / "solutions" / "src" / name).read_text("utf-8")
    return sum(map(int, re.findall(r"\*[\w-]+, (\d+) minutes", text)))


@pytest.mark.parametrize("source", [one.source for one in LESSONS[1:]], ids=lambda path: path.stem)
def test_a_lesson_says_how_long_it_and_its_exercises_take(source):
    text = source.read_text("utf-8")
    lesson, exercises = re.search(
        r"about (\d+) minutes, and (\d+) for the exercises", text
    ).groups()
    assert abs(int(lesson) - minutes_for(source)) <= 5
    assert int(exercises) == exercise_minutes(source.name)
