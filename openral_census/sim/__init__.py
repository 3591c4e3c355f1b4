"""All that changes MuJoCo's state: a loaded world, posing it, its hands, and stepping it."""
