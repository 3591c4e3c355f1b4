import pytest

from support.in_process import command, refusal  # noqa: F401


@pytest.fixture
def follow(command, tmp_path):  # noqa: F811
    """The one episode of these arguments, as `--json` gives it."""

    def run(*arguments):
        flags = ("--out", tmp_path / "out", "--overwrite", "--jobs", 1, "--json")
        tries = any(str(each).startswith("--try") for each in arguments)
        done = command("episode", *arguments, *flags, *["--no-alternatives"] * (not tries))
        (episode,) = done.json["episodes"]
        assert done.code == {"clear": 0, "unknown": 2}.get(episode["verdict"], 1), done.err
        return episode

    return run
