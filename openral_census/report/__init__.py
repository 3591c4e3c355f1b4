"""What people read about a finished run."""
