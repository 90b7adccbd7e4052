import pytest
from genai_prices import Usage, calc_price

from bothways.judges.base import JudgeIdentity, Messages, Reply
from bothways.judges.prices import estimate_tokens, price_of


def price(provider, model, endpoint=None, **options):
    return price_of(JudgeIdentity(provider=provider, model=model, endpoint=endpoint), **options)


@pytest.mark.parametrize("tokens", [(1000, 0, 200), (1000, 600, 200), (300_000, 1000, 5)])
@pytest.mark.parametrize(
    ("judge", "model", "provider"),
    [
        (("openai", "gpt-4o-mini", "https://api.openai.com/v1"), "gpt-4o-mini", "openai"),
        (("openai", "openai/gpt-4o", "https://openrouter.ai/api/v1"), "openai/gpt-4o", "openrouter"),
        (("anthropic", "claude-sonnet-4-5", "http://127.0.0.1:9"), "claude-sonnet-4-5", "anthropic"),
        (("pydantic-ai", "anthropic:claude-haiku-4-5"), "claude-haiku-4-5", "anthropic"),
        (("promptfoo", "openai:chat:gpt-4o"), "gpt-4o", "openai"),
    ],
)
def test_a_cost_equals_the_librarys(judge, model, provider, tokens):
    usage = Usage(input_tokens=tokens[0], cache_read_tokens=tokens[1], output_tokens=tokens[2])
    assert price(*judge).cost(*tokens) == pytest.approx(
        float(calc_price(usage, model, provider_id=provider).total_price)
    )


@pytest.mark.parametrize("judge", [("openai", "gpt-4o"), ("anthropic", "claude-haiku-4-5")])
def test_a_batch_costs_half(judge):
    assert price(*judge, batch=True).cost(1000, 0, 100) == pytest.approx(
        price(*judge).cost(1000, None, 100) / 2
    )


@pytest.mark.parametrize("judge", [("openai", "my-own", "http://127.0.0.1:9"), ("python", "gpt-4o")])
def test_an_unknown_price_is_none(judge):
    assert price(*judge) is None


@pytest.mark.parametrize("judge", [("openai", "gpt-6-luna"), ("anthropic", "claude-haiku-4-5")])
def test_writing_to_the_cache_has_its_own_price(judge):
    usage = Usage(input_tokens=1000, cache_read_tokens=100, cache_write_tokens=800, output_tokens=10)
    cost = price(*judge).of(
        Reply(input_tokens=1000, cached_tokens=100, cache_write_tokens=800, output_tokens=10)
    )
    assert cost == pytest.approx(float(calc_price(usage, judge[1]).total_price))
    assert price(*judge).cost(1000, 100, 10) < cost < price(*judge).at_most(1000, 10)


def test_other_scripts_take_more_tokens_a_character():
    assert estimate_tokens(Messages("a" * 400, "b" * 3600)) == 1010
    assert estimate_tokens(Messages("", "한" * 4000)) == 3010
