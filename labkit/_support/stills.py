"""A widget lives only as long as its kernel. In a saved notebook, its still picture takes its place."""

from typing import Any

WIDGET = "application/vnd.jupyter.widget-view+json"


def keep_only_stills(notebook: dict[str, Any]) -> None:
    for cell in notebook.get("cells", []):
        for output in cell.get("outputs", []):
            if "text/html" in output.get("data", {}):
                output["data"].pop(WIDGET, None)
