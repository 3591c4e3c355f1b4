"""Short hashes of all that goes into a built state, so that none is built twice."""

import hashlib
import json

from openral_census import __version__
from openral_census.scenes.sources.robocasa.draws import Draw
from openral_census.scenes.sources.robocasa.installation import installed_versions
from openral_census.scenes.sources.robocasa.simulator import make_arguments


def draw_recipe(draw: Draw) -> str:
    controller = draw.file.scene.backend_options.controller
    return _digest(draw.scene, draw.seed, controller, make_arguments(draw))


def file_recipe(draw: Draw) -> str:
    """Return a hash of the scene YAML, which all its draws share."""
    return _digest(draw.file.model_dump())


def _digest(*inputs: object) -> str:
    text = json.dumps([inputs, installed_versions(), __version__], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
