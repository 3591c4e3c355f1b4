"""Shapes round a robot's meshes: a whole manifest derived from a model, and tighter fits."""
