"""The deploy log and the files beside it."""
