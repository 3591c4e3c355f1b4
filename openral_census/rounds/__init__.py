"""OpenRAL's logs and validation rounds, made stop records."""
