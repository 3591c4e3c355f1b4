"""Cluttered start states, made by dropping objects into a container."""
