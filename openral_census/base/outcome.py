"""The four verdicts, in the order in which they are tried. `kernel.verdict` gives them."""

from typing import Literal

Outcome = Literal["unknown", "stop", "contact", "clear"]
