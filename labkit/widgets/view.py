"""What every interactive view shares: a live form, and a still one for GitHub and for tests."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from labkit._support.html import render
from labkit.messages import Json


class View(ABC):
    """Subclasses keep their state in plain attributes, and make their controls only when shown."""

    @abstractmethod
    def controls(self) -> Any:
        """The ipywidgets tree."""

    @abstractmethod
    def still(self) -> Any:
        """What to show without a kernel: anything with a `repr` and a `_repr_html_`."""

    def __repr__(self) -> str:
        return repr(self.still())

    def _repr_mimebundle_(self, **_: Any) -> Json:
        from ipywidgets import HTML, VBox

        live = VBox([HTML(render("live")), self.controls()]).add_class("labkit-view")
        html = render("still", content=self.still()._repr_html_())
        return {**live._repr_mimebundle_(), "text/plain": repr(self), "text/html": html}


def button(label: str, action: Callable[[], object]) -> Any:
    from ipywidgets import Button

    made = Button(description=label, layout={"width": "auto", "min_width": "96px"})
    made.on_click(lambda _: action())
    return made


def field(kind: Any, label: str, **options: Any) -> Any:
    """A labelled input that fills its row."""
    layout = {"width": "auto", "max_width": "920px"}
    return kind(description=label, layout=layout, style={"description_width": "86px"}, **options)
