"""`judge` for many poses on one map. Its loops make no array, so they run on a GPU too."""
