"""What else can spoil a start state: one module a check, and pouring clutter to check."""
