"""Many states: the plan, the workers and the run folder."""
