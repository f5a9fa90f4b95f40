"""Shares and chances, as a person reads them."""

import math


def percent(share: float) -> str:
    """To two figures, without showing a little as none or most as all."""
    if 0 < share < 0.095:
        return exact_percent(float(f"{share:.2g}"))
    return f"{min(share, 0.999):.1%}" if 0.99 < share < 1 else f"{share:.0%}"


def exact_percent(share: float) -> str:
    """Of a figure that someone chose, such as a cut-off."""
    return f"{100 * share:.10f}".rstrip("0").rstrip(".") + "%"


def chance(probability: float) -> str:
    """Never certain, and rounded down so that it cannot seem to reach a cut-off that it missed."""
    if probability < 0.001:
        return "under 0.1%"
    if probability > 0.999:
        return "over 99.9%"
    steps = 100 if 0.1 <= probability < 0.9 else 1000
    return f"{math.floor(probability * steps + 1e-12) * 100 / steps:g}%"
