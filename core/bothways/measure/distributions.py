"""The two distributions that the figures need. Loading SciPy for them would take a fifth of a small run."""

from functools import cache
from itertools import count
from math import exp, lgamma, log, log1p, pi, sqrt
from statistics import NormalDist

_PRECISION = 1e-12


def normal_quantile(alpha: float) -> float:
    """The limit of `t_quantile` as the degrees of freedom grow."""
    return -NormalDist().inv_cdf(alpha / 2)


@cache
def t_quantile(degrees: float, alpha: float) -> float:
    """The value that Student's t exceeds, on either side, with the chance `alpha`."""
    peak = exp(lgamma((degrees + 1) / 2) - lgamma(degrees / 2)) / sqrt(degrees * pi)
    # The normal quantile is smaller and the tail is convex, so Newton's steps rise and never overshoot.
    t = normal_quantile(alpha)
    while True:
        tails = _incomplete_beta(degrees / 2, 0.5, odds=degrees / t**2)
        density = peak * exp(-(degrees + 1) / 2 * log1p(t**2 / degrees))
        t += (step := (tails - alpha) / (2 * density))
        if step < _PRECISION * t:
            return t


def at_most_heads(heads: int, tosses: int) -> float:
    """The chance of no more heads than these from a fair coin."""
    if heads == 0:
        return 0.5**tosses
    return _incomplete_beta(tosses - heads, heads + 1, odds=1) if heads < tosses else 1.0


def _incomplete_beta(a: float, b: float, *, odds: float) -> float:
    """The regularised function at the x whose odds are given, which keeps the digits of an x near 1.

    Its continued fraction is evaluated by Lentz's method.
    """
    if odds > (a + 1) / (b + 1):
        # The fraction converges quickly only on one side.
        return 1 - _incomplete_beta(b, a, odds=1 / odds)
    x = odds / (1 + odds)
    fraction, upper, lower = 1.0, 1.0, 0.0
    for m in count():
        before = fraction
        odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
        even = (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2))
        for term in (odd, even):
            upper, lower = 1 + term / upper, 1 / (1 + term * lower)
            fraction *= upper * lower
        if abs(fraction / before - 1) < _PRECISION:
            break
    scale = lgamma(a + b) - lgamma(a) - lgamma(b) - a * log1p(1 / odds) - b * log1p(odds) - log(a)
    return exp(scale) / fraction
