"""The manual's own code, so that it is tested as it is printed."""

from support.data import ROOT


def example(page, heading, language="python"):
    section = (ROOT / "docs" / page).read_text().split(f"# {heading}\n")[1]
    return section.split(f"```{language}\n")[1].split("```")[0]
