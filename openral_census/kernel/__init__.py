"""The mirror of the safety kernel, and the one verdict."""
