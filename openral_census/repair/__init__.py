"""Finding start states that the kernel accepts: sweeps of the arm, and the least change."""
