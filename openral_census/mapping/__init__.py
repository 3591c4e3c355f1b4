"""From a scene to the grids that the kernel checks."""
