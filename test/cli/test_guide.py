"""The guide's walk, run as it is printed."""

import re
import shlex

from support.commands import census
from support.data import ROOT


def test_the_walk_from_a_stop_to_its_fix(tmp_path):
    guide = (ROOT / "docs" / "guide.md").read_text()
    steps = re.findall(r"^\$ openral-census (.*)\n((?:(?![$`]).*\n)*)", guide, re.MULTILINE)
    exit_codes = []
    for command, shown in steps:
        done = census(*shlex.split(command), cwd=tmp_path)
        exit_codes.append(done.returncode)
        assert shown.strip()
        # The guide wraps long lines, and marks what it leaves out.
        for passage in shown.split("…"):
            assert " ".join(passage.split()) in " ".join(done.stdout.split())
    assert exit_codes == [1, 0, 0]
