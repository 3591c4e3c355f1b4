"""The kernel's checks, one a file. `judge` runs them in the kernel's order."""
