"""The stored formats, and the only conversions to them."""
