"""Our distributions against SciPy's."""

from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

from bothways.limits import MAX_PAIRS
from bothways.measure.distributions import at_most_heads, normal_quantile, t_quantile

alphas = st.floats(1e-9, 0.9)


@given(st.one_of(st.floats(0.5, 60), st.floats(60, MAX_PAIRS + 2)), alphas)
def test_the_t_quantile_is_scipys(degrees, alpha):
    assert t_quantile(degrees, alpha) == approx(stats.t.isf(alpha / 2, degrees), rel=1e-7)


@given(alphas)
def test_the_normal_quantile_is_scipys(alpha):
    assert normal_quantile(alpha) == approx(stats.norm.isf(alpha / 2), rel=1e-9)


@given(st.one_of(st.integers(0, 40), st.integers(40, MAX_PAIRS)), st.floats(0, 1) | st.floats(0.49, 0.51))
def test_the_chance_of_few_heads_is_scipys(tosses, share):
    heads = round(share * tosses)
    assert at_most_heads(heads, tosses) == approx(stats.binom.cdf(heads, tosses, 0.5), rel=1e-7)
