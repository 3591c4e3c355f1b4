"""Turns OpenRAL's logs and validation rounds into stop records."""
