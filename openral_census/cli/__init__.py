"""The `openral-census` command."""
