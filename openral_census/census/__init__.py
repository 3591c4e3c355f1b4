"""One state, judged and explained."""
