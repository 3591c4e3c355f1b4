"""A manifest derived from a robot's own model, an MJCF or a URDF."""
