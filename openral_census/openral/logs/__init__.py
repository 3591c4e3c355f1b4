"""Parsers of the deploy log and the files beside it."""
