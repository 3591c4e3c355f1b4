"""Other shapes, cameras and settings, tried on a state or on a finished run."""
