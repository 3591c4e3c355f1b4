"""The mirror of the safety kernel: link boxes against a grid."""
