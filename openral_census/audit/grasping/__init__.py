"""Pinching an object or a handle: with the robot's own jaws, or with a pair of pads."""
