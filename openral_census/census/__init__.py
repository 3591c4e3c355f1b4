"""Judging one state, and explaining the verdict."""
