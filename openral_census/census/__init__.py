"""One state to one record."""
