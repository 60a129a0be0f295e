"""Views for notebooks. Each has a plain-text form, and each interactive one a still picture."""

from labkit.widgets.approval import Approval
from labkit.widgets.be_the_model import BeTheModel
from labkit.widgets.changes import world_diff
from labkit.widgets.comparison import Comparison
from labkit.widgets.errors import shows_error
from labkit.widgets.expected import expect_calls
from labkit.widgets.playground import Playground
from labkit.widgets.stepper import Stepper
from labkit.widgets.timeline import Timeline
from labkit.widgets.tokens import TokenChart
from labkit.widgets.wire import pretty, transcript

__all__ = [
    "Approval",
    "BeTheModel",
    "Comparison",
    "Playground",
    "Stepper",
    "Timeline",
    "TokenChart",
    "expect_calls",
    "pretty",
    "shows_error",
    "transcript",
    "world_diff",
]
