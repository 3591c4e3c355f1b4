"""What each further state of one model costs, against a kitchen that is in the cache.

Usage: python benchmarks/states.py MODELS STATES_FILE KITCHENS
"""

import os
import statistics
import sys
import tempfile
import time
from itertools import groupby

from openral_census.census.setup import Setup, load_setup
from openral_census.runs.extras import Extras
from openral_census.runs.job import work_on
from openral_census.scenes.recent import hasher
from openral_census.scenes.sources.catalogue import Selection
from openral_census.scenes.state import State


def cpu_ms(state: State, setup: Setup) -> float:
    sha256 = hasher.sha256(state)
    start = time.process_time()
    result = work_on(state, setup, Extras(), sha256)
    if result.record.status != "ok":
        raise SystemExit(f"{state.label} has no verdict")
    return (time.process_time() - start) * 1e3


def main(models: str, states_file: str, kitchens: str) -> None:
    panda, cached = load_setup(None, "census"), Selection([kitchens]).states
    for state in cached:
        cpu_ms(state, panda)
    rows = Selection([models], states_file=states_file)
    derived, kitchen, first, further = load_setup("auto", "census", selection=rows), [], [], []
    by_model = [list(states) for _, states in groupby(rows.states, lambda state: state.file)]
    # In turns, since a machine's speed drifts.
    for turn, states in enumerate(by_model):
        first.append(cpu_ms(states[0], derived))
        further += [cpu_ms(state, derived) for state in states[1:]]
        warm_up, *own = cached[turn :: len(by_model)]
        cpu_ms(warm_up, panda)
        kitchen += [cpu_ms(state, panda) for state in own]
    kinds = {"a cached kitchen": kitchen, "a first state": first, "each further state": further}
    for name, each in kinds.items():
        ratio = statistics.mean(each) / statistics.mean(kitchen)
        print(f"{name}: {statistics.mean(each):.0f} ms, the mean of {len(each)}; {ratio:.2f}x")


if __name__ == "__main__":
    if len(sys.argv) != 4:
        raise SystemExit(__doc__)
    with tempfile.TemporaryDirectory() as os.environ["XDG_CACHE_HOME"]:
        main(*sys.argv[1:])
