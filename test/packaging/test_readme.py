"""The README's first screen and its ROS recipe, as they are printed."""

import re
import shlex

from support.commands import census
from support.data import ROOT

README = (ROOT / "README.md").read_text()


def test_the_example_is_what_check_prints():
    words = shlex.split(re.search(r"kitchen, `openral-census (.*?)` prints", README, re.S)[1])
    shown = README.split("```text\n")[1].split("```")[0]
    printed = census(*words, "--profile", "current").stdout.replace(" --profile current", "")
    assert " ".join(shown.split()) == " ".join(printed.split("\n\n")[0].split())


def test_the_ros_recipe_installs_all_that_the_package_and_its_colcon_tests_need():
    line = re.search(r'\npip install ("numpy.*?[^\\])\n', README, re.S)[1]
    installed = {re.match(r"[\w-]+", word)[0] for word in shlex.split(line.replace("\\\n", ""))}
    required = (ROOT / "setup.py").read_text().split("install_requires=[")[1].split("]")[0]
    assert {*re.findall(r'"([\w-]+)', required), "pytest", "filelock", "hypothesis"} <= installed
