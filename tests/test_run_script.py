"""How run.py installs. Its commands are watched, and none of them is run."""

import os
import subprocess

import pytest

import run


@pytest.fixture
def set_up(tmp_path, monkeypatch):
    """A function that sets up with some commands failing, and lists the project's installs."""
    monkeypatch.setattr(run, "ENVIRONMENT", tmp_path)
    monkeypatch.setattr(run, "PROGRAMS", tmp_path)
    monkeypatch.setattr(os, "environ", {})
    settings = "global.index-url='https://one.example'\n:env:.index-url='https://two.example'\n"
    monkeypatch.setattr(subprocess, "check_output", lambda *arguments, **options: settings)

    def attempt(*failing):
        commands = []

        def succeeds(*command):
            commands.append(command)
            return not set(command) & set(failing)

        monkeypatch.setattr(run, "succeeds", succeeds)
        run.set_up("frameworks")
        assert all(run.WHEELS in command for command in commands if "install" in command)
        return [(command[2], command[-1]) for command in commands if "--editable" in command]

    return attempt


def test_it_installs_once_from_the_index_that_pip_would_use(set_up):
    assert set_up() == [("uv", ".[frameworks]")]
    assert os.environ["UV_DEFAULT_INDEX"] == "https://two.example"
    assert set_up() == []


def test_pip_takes_over_where_uv_fails(set_up):
    assert set_up("uv") == [("uv", ".[frameworks]"), ("pip", ".[frameworks]")]


def test_without_the_frameworks_the_rest_is_installed(set_up, capsys):
    assert set_up(".[frameworks]")[-1] == ("uv", ".")
    assert "lesson 22" in capsys.readouterr().out


@pytest.mark.parametrize(("failing", "advice"), [("venv", "python3-venv"), ("install", "proxy")])
def test_a_failure_gives_advice_and_the_next_run_tries_again(set_up, failing, advice):
    with pytest.raises(SystemExit, match=advice):
        set_up(failing)
    assert set_up()
