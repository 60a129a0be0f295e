"""Start JupyterLab for one person on this machine."""

import os
import secrets
import sysconfig
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from labkit._support.stills import keep_only_stills
from labkit.checking.course import START_PAGE


def launch(folder: Path, extra: Sequence[str] = ()) -> None:
    """Serve `folder` until interrupted. Anyone who reaches a kernel can run code as this user."""
    from jupyterlab.labapp import LabApp

    # So that `labkit` is found in JupyterLab's terminal, however we were started.
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    # Passed as an argument, which beats any config file that turned the token off. JupyterLab
    # runs in this process, so the token is on no command line for other users to read.
    token = secrets.token_hex(24)
    server = LabApp.initialize_server(
        argv=[
            "--ServerApp.ip=127.0.0.1",
            "--ServerApp.allow_root=True",
            f"--IdentityProvider.token={token}",
            f"--ServerApp.root_dir={folder.resolve()}",
            f"--LabApp.default_url=/lab/tree/{START_PAGE}",
            # Or a learner could neither make nor see the .env file that live mode reads.
            "--ContentsManager.allow_hidden=True",
            *(f"--ContentsManager.hide_globs={name}" for name in (".[!e]*", "__pycache__")),
            # These settings show that file, and keep JupyterLab from looking online for news.
            f"--LabApp.app_settings_dir={Path(__file__).with_name('lab_settings')}",
            *extra,
        ]
    )
    server.identity_provider.token_generated = True  # Or the printed link would leave it out.
    server.contents_manager.register_pre_save_hook(_before_saving)
    if terminals := server.web_app.settings.get("terminal_manager"):
        # A login shell may set PATH anew, and lose it again.
        terminals.shell_command = [word for word in terminals.shell_command if word != "-l"]
    server.start()


def _before_saving(model: dict[str, Any], **_: Any) -> None:
    if model.get("type") == "notebook":
        keep_only_stills(model["content"])
