"""Runs two versions of a toy app as Langfuse experiments, and gates the second on the first.

Needs the `langfuse` extra, a v4 server or Cloud, and LANGFUSE_PUBLIC_KEY, LANGFUSE_SECRET_KEY and
LANGFUSE_BASE_URL. It adds two experiments to that project, and calls no model.
"""

from langfuse import get_client

from bothways_langfuse import compare_results

DATA = [{"input": f"What is {n} times {n + 3}?"} for n in range(60)]


def factors(question):
    _, _, left, _, right = question.removesuffix("?").split()
    return int(left), int(right)


def old_app(*, item, **_):
    left, right = factors(item["input"])
    return f"About {round(left * right, -1)}."


def new_app(*, item, **_):
    left, right = factors(item["input"])
    return f"It is {left * right}."


def judge(task, a, b):
    """Stands in for a model. For a real one, pass judge="openai:MODEL"."""
    left, right = factors(task)
    a_right, b_right = (answer.endswith(f" {left * right}.") for answer in (a, b))
    return "TIE" if a_right == b_right else "A" if a_right else "B"


langfuse = get_client()
baseline = langfuse.run_experiment(name="arithmetic v1", data=DATA, task=old_app)
candidate = langfuse.run_experiment(name="arithmetic v2", data=DATA, task=new_app)

report = compare_results(baseline, candidate, judge=judge, push=True)
print(f"{report.gate.decision}: win rate {report.win_rate:.0%}, flip rate {report.flip_rate:.0%}")
report.raise_unless_passed()
