"""Where robots come from: a manifest, an MJCF or a URDF."""
