"""The public functions under the `census` profile, unless a test names another.

Its grid is the same for every robot, so the tests' answers can be worked out by hand. The default
profile has tests of its own.
"""

import openral_census
from openral_census.census import setup

PROFILE = "census"
# Takes back the profile that `with_profile` adds.
NO_PROFILE = ("--profile", "")
_COMMANDS_WITH_A_PROFILE = ("audit", "check", "episode", "fix", "graph", "replay", "run", "sweep")


def _under_census(function):
    def call(*arguments, profile=None, **options):
        return function(*arguments, profile=profile or PROFILE, **options)

    return call


Mirror = _under_census(openral_census.Mirror)
check_map = _under_census(openral_census.check_map)
check_scene = _under_census(openral_census.check_scene)
check_simulation = _under_census(openral_census.check_simulation)
run_census = _under_census(openral_census.run_census)


def load_setup(robot=None, profile=None, *arguments, **options):
    return setup.load_setup(robot, profile or PROFILE, *arguments, **options)


def with_profile(arguments):
    """A command line with `--profile census` after the command, where a later one overrides it."""
    command, *rest = [*map(str, arguments)] or [""]
    return (
        [command, "--profile", PROFILE, *rest]
        if command in _COMMANDS_WITH_A_PROFILE
        else [*map(str, arguments)]
    )
