"""The robot as its manifest describes it."""
