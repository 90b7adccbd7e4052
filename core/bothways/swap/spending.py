"""Counts what a run spends, and stops it at the user's limits."""

from functools import cached_property

from bothways.errors import InputError, ServiceError
from bothways.judges.base import TOO_LONG, JudgeIdentity, Reply
from bothways.judges.prices import Price, Rate, price_of
from bothways.settings import Settings
from bothways.store.records import Usage

# Assumed until the judge has answered once.
TYPICAL_OUTPUT_TOKENS = 400


class BudgetError(ServiceError):
    """A limit that the user set is reached."""


class Spending:
    def __init__(self, judge: JudgeIdentity, settings: Settings) -> None:
        self._judge = judge
        self._settings = settings
        self.calls = self.failed_attempts = self.reused = self.in_flight = 0
        self._input = self._cached = self._output = self._longest_output = 0
        self._cost = self._held_cost = 0.0
        if settings.max_cost is not None and self.price is None:
            raise InputError(
                f"--max-cost needs the price of {judge.name}, which is not known. "
                "Set `price = [INPUT, OUTPUT]` in dollars per million tokens, or use --max-calls."
            )

    @cached_property
    def price(self) -> Price | None:
        if self._settings.price is None:
            return price_of(self._judge, batch=self._settings.batch)
        given, made = (Rate(dollars / 1e6) for dollars in self._settings.price)
        return Price(input=given, cached=given, output=made)

    @property
    def typical_output(self) -> float:
        return self._output / self.calls if self._output else TYPICAL_OUTPUT_TOKENS

    def hold(self, input_tokens: int) -> float:
        """Set aside one call and its likely cost, so that calls in flight cannot pass a limit together."""
        max_calls, max_cost = self._settings.max_calls, self._settings.max_cost
        if max_calls is not None and self.calls + self.in_flight >= max_calls:
            raise BudgetError("it reached --max-calls")
        held = 0.0
        if max_cost is not None:
            held = self._priced(input_tokens, 0, self._longest_output or TYPICAL_OUTPUT_TOKENS)
            if self._cost + self._held_cost + held > max_cost:
                raise BudgetError("one more call could pass --max-cost")
        self.in_flight += 1
        self._held_cost += held
        return held

    def release(self, held: float) -> None:
        self.in_flight -= 1
        self._held_cost -= held

    def add(self, reply: Reply, held: float = 0) -> None:
        self.calls += 1
        if reply.input_tokens is None:
            # A server that reports no usage must not slip past a limit on cost.
            self._cost += 0 if reply.finish_reason == TOO_LONG else held
            return
        cached, output = reply.cached_tokens or 0, reply.output_tokens or 0
        self._input += reply.input_tokens
        self._cached += cached
        self._output += output
        self._longest_output = max(self._longest_output, output)
        self._cost += self._priced(reply.input_tokens, cached, output)

    def usage(self, seconds: float = 0) -> Usage:
        usage = Usage(
            calls=self.calls,
            failed_attempts=self.failed_attempts,
            reused=self.reused,
            seconds=round(seconds, 3),
        )
        if self._input:
            usage.input_tokens, usage.cached_tokens, usage.output_tokens = (
                self._input,
                self._cached,
                self._output,
            )
        if (self._input or self._cost) and self.price:
            usage.cost = self._cost
        return usage

    def _priced(self, input_tokens: int, cached_tokens: int, output_tokens: int) -> float:
        return self.price.cost(input_tokens, cached_tokens, output_tokens) if self.price else 0.0
