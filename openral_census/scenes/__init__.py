"""Where start states come from, and what one holds once loaded."""
