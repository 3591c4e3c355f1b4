"""The built-in demonstration kitchens."""
