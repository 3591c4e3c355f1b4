"""From a running MuJoCo simulation to files that load anywhere."""
