"""Comparing a scene with the LeRobot dataset that a policy was trained on."""
