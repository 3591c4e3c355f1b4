"""Fixtures for the command line, run in the test's own process."""

import json
import sys
from types import SimpleNamespace

import pytest

from openral_census.cli.main import main
from support.august import with_profile


@pytest.fixture
def command(monkeypatch, capsys):
    """The command line in this process, which saves importing the mesh libraries each time."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["openral-census", *with_profile(arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        result = json.loads(out) if "--json" in arguments and out else None
        return SimpleNamespace(code=ended.value.code, out=out, err=err, json=result)

    return run


@pytest.fixture
def refusal(command):
    """The one line that bad input gets."""

    def run(*arguments):
        done = command(*arguments)
        assert (done.code, done.out, len(done.err.splitlines())) == (2, "", 1), done.err
        return done.err

    return run
