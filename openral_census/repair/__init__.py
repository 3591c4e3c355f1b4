"""Start states that the kernel accepts: what the arm can do, and the least change that works."""
