"""Link shapes fitted to a robot's meshes, and what they would change in a census."""
