"""OpenRAL's scene YAML, built by an installed RoboCasa into snapshot files."""
