"""What the true meshes say: gaps, contacts and classes."""
