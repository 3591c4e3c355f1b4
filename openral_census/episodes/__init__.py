"""The kernel over time: along a trajectory, a demonstration or the first seconds of physics."""
