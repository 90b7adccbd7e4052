"""Runs two versions of a toy support bot as Braintrust experiments, and judges the second against the first.

    export BRAINTRUST_API_KEY=...
    python examples/braintrust/support_bot.py [JUDGE]

It creates the project "bothways-example" and logs about 240 scores. With no JUDGE, such as
openai:MODEL, a rule stands in for the model and no judge is paid.
"""

import sys

from braintrust import Eval

from bothways_braintrust import BothWays, compare_eval

PROJECT = "bothways-example"
CASES = [{"input": f"Where is order {number}?"} for number in range(100, 160)]


def old_bot(question):
    return "Your order is on its way."


def new_bot(question):
    number = int(question.split()[-1].rstrip("?"))
    return "It has left the warehouse." if number % 10 == 0 else f"Order {number} arrives tomorrow."


def is_brief(output):
    return len(output) < 80


def prefers_specifics(task, a, b):
    """Picks the answer that names the order. Where neither does, it takes the first shown: a flip."""
    number = task.split()[-1].rstrip("?")
    return "B" if number in b and number not in a else "A"


def main(judge=prefers_specifics):
    old = Eval(PROJECT, experiment_name="old", data=CASES, task=old_bot, scores=[is_brief])
    base = old.summary.experiment_id
    scorer = BothWays(judge, base=base)
    new = Eval(
        PROJECT,
        experiment_name="new",
        data=CASES,
        task=new_bot,
        scores=[is_brief, scorer],
        base_experiment_id=base,
    )
    report = compare_eval(new, scorer, push=True)
    print(f"Win rate {report.win_rate:.0%}, flip rate {report.flip_rate:.0%}: {report.gate.decision}")
    report.raise_unless_passed()


if __name__ == "__main__":
    main(*sys.argv[1:2])
