"""Adds an episode's steps and events to the film from which the report draws its motion."""

from collections.abc import Sequence

from openral_census.census.setup import Setup
from openral_census.episodes.follower import JudgedStep
from openral_census.records import encounters
from openral_census.records.course import Event
from openral_census.records.film import MOST_EVENTS, Film


def add_to_film(film: Film, step: JudgedStep, events: Sequence[Event], setup: Setup) -> None:
    """Add a step, and each of the episode's events that begins at it."""
    verdict = step.verdict
    if not step.is_judged:
        return
    film.add_step(step.number, step.scene, verdict)
    for number, event in enumerate(events[:MOST_EVENTS]):
        if event.first != step.number:
            continue
        pair, scene = (event.link, event.other), step.scene
        if event.verdict == "stop":
            trip = next(each for each in verdict.trips if (each.link, each.other) == pair)
            found = encounters.of_trip(trip, verdict, scene)
        else:
            touch = next(
                t for t in verdict.touches or () if (t.part, t.other) == pair and not t.meant
            )
            scene = step.met_in.get(touch, scene)
            found = encounters.of_touch(touch, verdict, scene, setup.robot)
        film.add_event(number, found, scene, verdict)
