"""The guide's walk, run as it is printed."""

import shlex

from support.commands import census
from support.manual import example


def test_the_walk_from_a_stop_to_its_fix(tmp_path):
    printed = []
    for line in example("guide.md", "From a stop to its fix", "sh").splitlines():
        command, comment = line.split("# ")
        code, said = comment.split(": ", 1)
        done = census(*shlex.split(command)[1:], cwd=tmp_path)
        assert (done.returncode, said in done.stdout) == (int(code), True), done.stdout
        printed.append(done.stdout)
    for figure in ("-22.11", "36.00", "-30.48", "-3.71", "-23.91", "bridge_dilation"):
        assert figure in printed[0]
    assert "47.3" in printed[2]
