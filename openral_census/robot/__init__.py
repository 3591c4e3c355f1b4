"""The robot as plain values: its kinematics, its shapes and its sensors."""
