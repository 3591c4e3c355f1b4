"""Real OctoMap trees, made cell by cell."""

import numpy as np
import octomap


def make_tree(occupied, free=(), resolution=0.025):
    """Cells are integer coordinates from the map's origin."""
    tree = octomap.OcTree(resolution)
    for cells, value in ((occupied, True), (free, False)):
        for cell in cells:
            tree.updateNode((np.asarray(cell) + 0.5) * resolution, value)
    return tree


def write_tree(path, *arguments, **options):
    path.write_bytes(make_tree(*arguments, **options).writeBinary())
    return path
