"""Counts what judging spends, and stops it at the user's limits."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from bothways.errors import InputError, ServiceError
from bothways.judges.base import TOO_LONG, JudgeIdentity, Reply
from bothways.judges.prices import Price, Rate, price_of
from bothways.store.records import Usage
from bothways.swap.settings import SwapSettings

# Assumed until the judge has answered once.
TYPICAL_OUTPUT_TOKENS = 400


class BudgetError(ServiceError):
    """A limit that the user set is reached."""


@dataclass(slots=True)
class Budget:
    """The limits of one command, which a panel's members share."""

    max_calls: int | None
    max_cost: float | None
    calls: int = 0
    cost: float = 0
    in_flight: int = 0
    held_cost: float = 0
    # Once this is set, no further call or retry starts.
    halted: ServiceError | None = None

    def hold(self, cost: float) -> None:
        """Set aside one call and its likely cost, so that calls in flight cannot pass a limit together."""
        if self.max_calls is not None and self.calls + self.in_flight >= self.max_calls:
            raise BudgetError("it reached --max-calls")
        if self.max_cost is not None and self.cost + self.held_cost + cost > self.max_cost:
            raise BudgetError("one more call could pass --max-cost" + ("" if self.calls else ", so raise it"))
        self.in_flight += 1
        self.held_cost += cost

    def release(self, cost: float) -> None:
        self.in_flight -= 1
        self.held_cost -= cost


@dataclass(slots=True)
class Tally:
    """What one judge spent on one run."""

    calls: int = 0
    failed_attempts: int = 0
    # Verdicts that were handed out, and those of them that had to be asked for.
    verdicts: int = 0
    asked: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None

    def usage(self) -> Usage:
        return Usage(
            calls=self.calls,
            failed_attempts=self.failed_attempts,
            reused=max(0, self.verdicts - self.asked),
            input_tokens=self.input_tokens or None,
            cached_tokens=self.cached_tokens if self.input_tokens else None,
            output_tokens=self.output_tokens if self.input_tokens else None,
            cost=self.cost,
        )


class Spending:
    """Charges one judge's calls to the budget, at that judge's prices."""

    def __init__(self, judge: JudgeIdentity, budget: Budget, settings: SwapSettings) -> None:
        self._judge = judge
        self._budget = budget
        self._settings = settings
        self.calls = self._output = self._longest_output = 0
        # The most by which a call's input tokens have exceeded their estimate, as a factor.
        self._underestimate = 1.0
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

    def hold(self, estimated_tokens: int) -> float:
        """Returns the cost that it set aside in the budget."""
        held = 0.0
        if self._budget.max_cost is not None and self.price:
            input_tokens = round(estimated_tokens * self._underestimate)
            held = self.price.at_most(input_tokens, self._longest_output or TYPICAL_OUTPUT_TOKENS)
        self._budget.hold(held)
        return held

    def charge(self, reply: Reply, tally: Tally, held: float = 0, estimated_tokens: int = 0) -> None:
        self.calls += 1
        self._budget.calls += 1
        tally.calls += 1
        if reply.input_tokens is None:
            # A server that reports no usage must not slip past a limit on cost.
            if held and reply.finish_reason != TOO_LONG:
                self._pay(held, tally)
            return
        output = reply.output_tokens or 0
        tally.input_tokens += reply.input_tokens
        tally.cached_tokens += reply.cached_tokens or 0
        tally.output_tokens += output
        self._output += output
        self._longest_output = max(self._longest_output, output)
        if estimated_tokens:
            self._underestimate = max(self._underestimate, reply.input_tokens / estimated_tokens)
        if self.price:
            self._pay(self.price.of(reply), tally)

    def _pay(self, cost: float, tally: Tally) -> None:
        self._budget.cost += cost
        tally.cost = (tally.cost or 0) + cost


def total_usage(usages: Sequence[Usage]) -> Usage:
    """The cost is unknown if tokens were used at an unknown price."""
    known = {
        name: [value for usage in usages if (value := getattr(usage, name)) is not None]
        for name in Usage.model_fields
    }
    if any(usage.input_tokens and usage.cost is None for usage in usages):
        del known["cost"]
    return Usage(**{name: sum(values) for name, values in known.items() if values})
