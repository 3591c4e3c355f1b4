"""What one setting costs in `tune`, beside following its motions step by step.

Usage: python benchmarks/tuning.py REACHES STATE... Times are CPU time on one core. It also gives
both errors of five settings, and fails unless the two ways give the same outcomes.
"""

import sys
import time

from openral_census.census.setup import load_setup
from openral_census.comparisons.motions import find_motions
from openral_census.comparisons.settings import Variants
from openral_census.comparisons.stopping import stops_in_a_batch, stops_step_by_step, tallies_of
from openral_census.comparisons.tally import comparison_table
from openral_census.report.markdown import render_table
from openral_census.scenes.sources.catalogue import Selection
from openral_census.sim.world import load_world

HAND = {"shapes.parts": True}
WIDE = HAND | {"camera.fov_deg": 90}
BEHIND = WIDE | {"camera.position_m": [-0.5, 0, 0.7]}


def main() -> None:
    if len(sys.argv) < 3:
        raise SystemExit(__doc__)
    states = Selection(sys.argv[2:]).states
    variants = Variants(load_setup(), states)
    setups = {
        "`census`": load_setup(profile="census"),
        "`current`": variants.setup,
        "with shapes on the hand": variants.setup_for(HAND),
        "and a 90° camera": variants.setup_for(WIDE),
        "and that camera 0.5 m behind the arm and 0.7 m up": variants.setup_for(BEHIND),
    }
    found, batch_s, steps_s = {name: {} for name in setups}, 0.0, 0.0
    for state in states:
        world = load_world(state, variants.setup.robot)
        motions = find_motions(variants.setup, 0, int(sys.argv[1]), state)
        for name, setup in setups.items():
            found[name][motions] = stops_in_a_batch(world.at(), setup, motions)
        began_s = time.process_time()
        # Making the setting is part of its cost.
        in_a_batch = stops_in_a_batch(world.at(), setup := variants.setup_for(BEHIND), motions)
        between_s = time.process_time()
        assert in_a_batch == stops_step_by_step(world, setup, motions), state.label
        batch_s, steps_s = batch_s + between_s - began_s, steps_s + time.process_time() - between_s
    print(render_table(comparison_table(tallies_of(found))))
    print(f"\nThe last setting: {batch_s:.2f} s in batches, {steps_s:.1f} s step by step.")
    print(f"The outcomes agree, and the ratio is 1/{steps_s / batch_s:.0f}.")


if __name__ == "__main__":
    main()
