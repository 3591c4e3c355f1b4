"""The confidence interval of a share."""

_CONFIDENCE = 0.95


def share_interval(hits: int, count: int) -> tuple[float, float]:
    """Return Wilson's 95% interval, which unlike the normal one has some width at 0% and 100%."""
    # Imported late: it would add half a second to every command.
    from scipy.stats import binomtest

    low, high = binomtest(hits, count).proportion_ci(_CONFIDENCE, method="wilson")
    return float(low), float(high)
