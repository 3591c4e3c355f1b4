"""A real kernel's stop, from any source: agreement, blame, violation, class and record."""
