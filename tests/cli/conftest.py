import re
from dataclasses import dataclass

import pytest

from glimt.cli.main import run

ABOUT_THE_MACHINE = re.compile("Compiling|glimt: note: the .* is unused: ")


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Runs `glimt` in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        status = run([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        lines = [line for line in err.splitlines(True) if not ABOUT_THE_MACHINE.match(line)]
        return Outcome(status, out, "".join(lines))

    return call


@pytest.fixture
def refusal(command, tmp_path):
    """The one line of a command that must fail and change no file."""

    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    def call(*arguments):
        before = files()
        outcome = command(*arguments)
        assert outcome.status != 0
        assert (outcome.out, outcome.err.count("\n"), files()) == ("", 1, before)
        return outcome.err

    return call
