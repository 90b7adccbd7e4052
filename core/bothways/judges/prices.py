"""What a call costs, from the prices that genai-prices ships. Nothing is fetched."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from bothways.judges.base import JudgeIdentity, Messages

if TYPE_CHECKING:
    from decimal import Decimal

    from genai_prices.types import ModelPrice, TieredPrices

_BYTES_PER_TOKEN = 4
_TOKENS_AROUND_MESSAGES = 10


class Rate(NamedTuple):
    """US dollars a token. A tier is a count of input tokens, and the rate of a call with more."""

    base: float
    tiers: tuple[tuple[int, float], ...] = ()

    def at(self, input_tokens: int) -> float:
        for start, rate in reversed(self.tiers):
            if input_tokens > start:
                return rate
        return self.base


class Price(NamedTuple):
    input: Rate
    cached: Rate
    output: Rate
    per_call: float = 0

    def cost(self, input_tokens: int | None, cached_tokens: int | None, output_tokens: int | None) -> float:
        """US dollars for one call. `input_tokens` includes the cached ones."""
        total = input_tokens or 0
        cached = min(cached_tokens or 0, total)
        return (
            self.per_call
            + (total - cached) * self.input.at(total)
            + cached * self.cached.at(total)
            + (output_tokens or 0) * self.output.at(total)
        )


def price_of(identity: JudgeIdentity, *, batch: bool = False) -> Price | None:
    """The endpoint's price for the model, else its maker's, as a gateway would pass on. None if unknown."""
    for model, provider in _lookups(identity):
        from genai_prices import Usage, calc_price

        with suppress(LookupError):
            context = {"processing": "batch"} if batch else None
            return _price(calc_price(Usage(), model, price_context=context, **provider).model_price)
    return None


def estimate_tokens(messages: Messages) -> int:
    """A rough count of input tokens. Bytes predict it better than characters outside English."""
    size = sum(len(text.encode(errors="replace")) for text in messages)
    return size // _BYTES_PER_TOKEN + _TOKENS_AROUND_MESSAGES


def _lookups(identity: JudgeIdentity) -> Iterator[tuple[str, dict[str, Any]]]:
    if identity.provider in ("python", "recorded"):
        return
    model = identity.model
    if identity.endpoint:
        yield model, {"provider_api_url": identity.endpoint}
    if identity.provider not in ("openai", "anthropic") and ":" in model:
        maker, _, model = model.partition(":")
        model = model.removeprefix("chat:").removeprefix("responses:").removeprefix("messages:")
        yield model, {"provider_id": maker}
    yield model, {}


def _price(listed: "ModelPrice") -> Price:
    cached = listed.input_mtok if listed.cache_read_mtok is None else listed.cache_read_mtok
    rates = (_rate(each, 1e-6) for each in (listed.input_mtok, cached, listed.output_mtok))
    return Price(next(rates), next(rates), next(rates), _rate(listed.requests_kcount, 1e-3).base)


def _rate(listed: "Decimal | TieredPrices | None", scale: float) -> Rate:
    from genai_prices.types import TieredPrices

    if not isinstance(listed, TieredPrices):
        return Rate(float(listed or 0) * scale)
    return Rate(
        float(listed.base) * scale, tuple((tier.start, float(tier.price) * scale) for tier in listed.tiers)
    )
