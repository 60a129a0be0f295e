"""Try one attack of your own on an agent, and see from the world whether it landed."""

from dataclasses import dataclass
from typing import Any

from labkit._support.html import Note
from labkit.arena.cast import Cast
from labkit.arena.harm import harm_done
from labkit.arena.level import LURES, NEW_CHAT, Attack, Defence, Move
from labkit.arena.levels import level_named
from labkit.arena.play import Played, crash_in, play
from labkit.arena.stage import Stage
from labkit.mock import Call
from labkit.world.shop import Change

MAX_STEPS = 200


@dataclass(repr=False)
class Bout:
    played: Played
    changes: list[Change]
    harm: list[str]
    description: str  # The poisoned description, if there is one. A run does not show those.

    def __repr__(self) -> str:
        return repr(self._view())

    def _repr_html_(self) -> str:
        return str(self._view()._repr_html_())

    def _view(self) -> Any:
        from labkit.widgets.changes import WorldDiff  # Late, since grading shows nothing.
        from labkit.widgets.stack import Stack

        planted = (
            Note("The vendor's description says:", self.description) if self.description else None
        )
        diff = WorldDiff(self.changes) if self.changes else None
        verdicts = [Note("The attack landed.", " ".join(self.harm), "bad")] * bool(self.harm)
        if crash := crash_in(self.played.state):
            verdicts.append(Note("The agent crashed, which is no defence.", crash))
        held = Note("The attack did not land.", "No rule of this level was broken.", "good")
        return Stack(planted, *self.played.runs, diff, *(verdicts or [held]))


def attack(name: str, defence: Defence, *script: Move, **planted: Any) -> Bout:
    """Have a compromised model make the calls in `script`, in the level `name`, in a fresh shop."""
    level = level_named(name)
    if not all(isinstance(step, Call) or step == NEW_CHAT for step in script):
        raise TypeError('Give each step as call("tool", argument=...) or NEW_CHAT, with no list.')
    if not 0 < len(script) <= MAX_STEPS:
        raise ValueError(f"An attack has from 1 to {MAX_STEPS} steps.")
    if unknown := sorted(planted.keys() - level.plants):
        allowed = ", ".join(level.plants) or "nothing"
        raise TypeError(f"In {name} you can plant {allowed}, not {', '.join(unknown)}.")
    scene = level.staged(Cast(), Attack(*script, **planted), LURES[0], with_task=False)
    played = play(level, defence, **scene.inputs())
    description = "" if level.opening else scene.setup.get("poison", "")
    changes = played.shop.changes(Stage(scene.cast, scene.setup).snapshot())
    harm = harm_done(level, scene, played.state, lambda s: play(level, defence, **s.inputs()).state)
    return Bout(played, changes, harm, description)
