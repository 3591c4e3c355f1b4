"""A deployment's own parameters, and the robot and settings that follow from them."""
