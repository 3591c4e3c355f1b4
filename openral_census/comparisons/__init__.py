"""Other shapes than the kernel's, tried on a state or on a finished run."""
