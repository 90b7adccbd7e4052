"""What --early-stop saves where the judge is sound and a release is to be decided.

GPT-4's verdicts on LLMBar (in ../shared/judge-data) are resampled, with pairs turned so that people rate the candidate
as given. The saving counts the calls still in flight at the stop, at the default concurrency.
"""

import random
import sys
from statistics import geometric_mean

from bothways.gate.rules import Rules
from tests.support import recorded
from tests.support.simulations import full_decision, stop

SUITES = 100
RATED = (0.35, 0.5, 0.65)
CONCURRENCY = 16


def saving(pairs, cases, rated, categories, policy, suites):
    """How many times fewer calls, and how many stops gave another exit status than the full run."""
    rng, rules = random.Random(0), Rules(policy=policy)
    judged = wrong = 0
    for _ in range(suites):
        suite = recorded.resampled(pairs, cases, rated, rng, categories)
        decision, seen = stop([[pair] for pair in suite], rules)
        judged += min(cases, seen + min(CONCURRENCY, max(3, seen // 10)))
        wrong += decision is not None and (decision == "pass") != (full_decision(suite, rules) == "pass")
    return cases * suites / judged, wrong


def main(suites):
    pairs = recorded.llmbar()
    print(f"Times fewer calls, over {suites} suites each\n")
    print("| Policy | Categories | Cases | At 35% | At 50% | At 65% | Mean of 35% and 65% | Wrong stops |")
    print("| --- | --- | --- | --: | --: | --: | --: | --: |")
    for policy in ("tie", "worst-case"):
        for categories in (0, 5):
            for cases in (200, 1000, 5000):
                ratios, wrong = zip(
                    *(saving(pairs, cases, each, categories, policy, suites) for each in RATED), strict=True
                )
                cells = " | ".join(f"{ratio:.1f}" for ratio in (*ratios, geometric_mean(ratios[::2])))
                print(
                    f"| `{policy}` | {categories} | {cases:,} | {cells} | {sum(wrong)} of {3 * suites} |",
                    flush=True,
                )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else SUITES)
