"""Parsers of what OpenRAL sends and writes. They judge nothing."""
