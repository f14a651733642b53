"""The command line shows the library's log, and lets no name drive the terminal."""

import json
import logging
import sys

import click
import pytest
from tqdm import tqdm

from morphtok_core.errors import MorphtokError
from morphtok_jobs import cli

NAME = "\ra\x1b]0;title\x07\x9b2Jñ"
SHOWN = r"\ra\x1b]0;title\x07\x9b2Jñ"


@pytest.fixture
def run_as(command, monkeypatch):
    """Run a function as the command of a given name."""

    def run(name, function, *arguments):
        stand_in = click.option("--json", is_flag=True, expose_value=False)(lambda: function())
        monkeypatch.setattr(cli.morphtok, "get_command", lambda *_: click.command(name)(stand_in))
        return command(name, *arguments)

    return run


def test_the_log_is_shown_once_and_only_during_a_command(run_as, capsys):
    def report():
        logging.getLogger("morphtok_core.part").debug("Hidden")
        logging.getLogger("morphtok_core.part").info("%s is read.", NAME)
        logging.getLogger("morphtok_jobs.part").warning("it is empty.")

    for _ in range(2):
        assert run_as("run", report) == (0, "", f"{SHOWN} is read.\nWarning: it is empty.\n")
    logging.getLogger("morphtok_core.part").info("Later")
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("kind", [MorphtokError, click.UsageError])
def test_summaries_and_errors_are_escaped(run_as, kind):
    def fail():
        print(NAME)
        click.echo(f"Read\t{NAME}")
        raise kind(NAME)

    _, out, err = run_as("run", fail)
    assert out == f"{SHOWN}\nRead\t{SHOWN}\n"
    assert err.endswith(f"rror: {SHOWN}\n")


@pytest.mark.slow
def test_real_commands_escape_a_name(command, tmp_path):
    for arguments in (["verify", tmp_path / NAME], ["verify", "a", NAME]):
        code, _, err = command(*arguments)
        assert code and SHOWN in err


def test_data_is_kept_in_a_pipe_and_escaped_on_a_terminal(run_as, monkeypatch):
    record = json.dumps(NAME, ensure_ascii=False)
    assert run_as("inspect", lambda: click.echo(NAME, color=True))[1] == f"{NAME}\n"
    assert run_as("evaluate", lambda: click.echo(record), "--json")[1] == f"{record}\n"
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert run_as("inspect", lambda: click.echo(NAME, color=True))[1] == f"{SHOWN}\n"
    assert run_as("decode", lambda: sys.stdout.buffer.write(NAME.encode()))[1] == NAME


def test_progress_bars_still_move_the_cursor(run_as):
    def work():
        with tqdm(desc=f"Reading {NAME}", bar_format="{desc}"), tqdm(bar_format="inner"):
            pass

    assert run_as("run", work)[2].startswith(f"\rReading {SHOWN}\n\rinner\x1b[A")
