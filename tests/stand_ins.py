"""Models that keep to the protocol, and do not answer as a lesson's text expects."""

import os
from dataclasses import dataclass, replace

import labkit.local
from labkit.local import recorded
from labkit.mock.simulator import simulate


def thinks_first(prompt, reply):
    text = "Let me look that up." if reply.calls else reply.text
    return replace(reply, thinking="First I will think about this.", text=text)


def asks(prompt, reply):
    if prompt.choice == "required" or prompt.output_schema is not None:
        return reply
    return replace(reply, text="Could you tell me more about what you need?", calls=[])


def doubles_up(prompt, reply):
    return replace(reply, calls=reply.calls + list(map(replace, reply.calls)) * prompt.parallel)


def rewords(prompt, reply):
    def reworded(call):
        schema = next(tool.schema for tool in prompt.tools if tool.name == call.name)
        free = {
            name
            for name, rules in schema.get("properties", {}).items()
            if rules.get("type") == "string" and not rules.keys() & {"enum", "pattern", "format"}
        }
        changed = {k: f"the {v.lower()} one" for k, v in call.arguments.items() if k in free}
        return replace(call, arguments=call.arguments | changed)

    return replace(reply, calls=list(map(reworded, reply.calls)))


HABITS = {habit.__name__: habit for habit in (thinks_first, asks, doubles_up, rewords)}


@dataclass
class StandIn:
    habits: list[str]
    author: str = "a stand-in"

    def __call__(self, prompt):
        reply = replace(simulate(prompt), author=self.author, why="")
        for name in self.habits:
            reply = HABITS[name](prompt, reply)
        return reply


def install(*habits):
    """From now on, this process is in local mode, and its model has these habits."""
    os.environ["LABKIT_MODE"] = "local"
    labkit.local.local_model = recorded.local_model = lambda name="": StandIn(list(habits))
