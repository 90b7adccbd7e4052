"""What a call costs, from the prices that genai-prices ships. Nothing is fetched."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from bothways.judges.base import JudgeIdentity, Messages, Reply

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
    # None where writing to the cache costs what other input does.
    cache_write: Rate | None = None

    def cost(
        self,
        input_tokens: int | None,
        cached_tokens: int | None,
        output_tokens: int | None,
        cache_write_tokens: int | None = None,
    ) -> float:
        """US dollars for one call. `input_tokens` includes those read from the cache and written to it."""
        total = input_tokens or 0
        cached = min(cached_tokens or 0, total)
        written = min(cache_write_tokens or 0, total - cached)
        return (
            self.per_call
            + (total - cached - written) * self.input.at(total)
            + cached * self.cached.at(total)
            + written * (self.cache_write or self.input).at(total)
            + (output_tokens or 0) * self.output.at(total)
        )

    def of(self, reply: Reply) -> float:
        return self.cost(
            reply.input_tokens, reply.cached_tokens, reply.output_tokens, reply.cache_write_tokens
        )

    def at_most(self, input_tokens: int, output_tokens: int) -> float:
        """The cost if all of the input is written to the cache, as some providers do unasked."""
        return max(self.cost(input_tokens, 0, output_tokens, written) for written in (0, input_tokens))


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
    if identity.provider in ("python", "recorded", "panel"):
        return
    model = identity.model
    if identity.endpoint:
        yield model, {"provider_api_url": identity.endpoint}
    if identity.provider not in ("openai", "anthropic") and ":" in model:
        maker, _, model = model.partition(":")
        model = model.removeprefix("chat:").removeprefix("responses:").removeprefix("messages:")
        yield model, {"provider_id": maker.removesuffix("-responses").removesuffix("-chat")}
    yield model, {}


def _price(listed: "ModelPrice") -> Price:
    cached = listed.input_mtok if listed.cache_read_mtok is None else listed.cache_read_mtok
    return Price(
        input=_rate(listed.input_mtok, 1e-6),
        cached=_rate(cached, 1e-6),
        output=_rate(listed.output_mtok, 1e-6),
        per_call=_rate(listed.requests_kcount, 1e-3).base,
        cache_write=None if listed.cache_write_mtok is None else _rate(listed.cache_write_mtok, 1e-6),
    )


def _rate(listed: "Decimal | TieredPrices | None", scale: float) -> Rate:
    from genai_prices.types import TieredPrices

    if not isinstance(listed, TieredPrices):
        return Rate(float(listed or 0) * scale)
    return Rate(
        float(listed.base) * scale, tuple((tier.start, float(tier.price) * scale) for tier in listed.tiers)
    )
