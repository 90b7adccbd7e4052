"""A user's program, run with each real SDK by test_sdks.py. It prints what happened as JSON."""

import json
from dataclasses import dataclass

import langfuse

from bothways.platforms.contract import prefers_longer
from bothways_langfuse import Baseline, compare_results

CASES = 60
calls = []


@dataclass
class Answer:
    text: str


def judge(task, a, b):
    calls.append(task)
    return prefers_longer(task, a, b)


def app(words, *, fails_on=()):
    def task(*, item, **_):
        number = (item["input"] if isinstance(item, dict) else item.input)["n"]
        if number in fails_on:
            raise TimeoutError("model timed out")
        with client.start_as_current_observation(name="lookup", as_type="tool", input=number) as tool:
            tool.update(output="found")
        return Answer(f"{number}: {words if number % 10 else 'ü'}")

    return task


def decision(baseline, result, **options):
    try:
        return baseline.gate(result, **options).model_dump(mode="json")
    except AssertionError as error:
        return str(error)


client = langfuse.Langfuse()
client.create_dataset(name="qa")
for n in range(CASES):
    client.create_dataset_item(
        dataset_name="qa",
        input={"n": n, "q": "Why?"},
        expected_output="So.",
        metadata={"category": f"c{n % 2}"},
    )
dataset = client.get_dataset("qa")
old = dataset.run_experiment(name="qa", run_name="old", task=app("fair"))

baseline = Baseline("old", judge=judge)
hooks = {"evaluators": [baseline.evaluator], "run_evaluators": [baseline.run_evaluator]}
new = dataset.run_experiment(name="qa", run_name="new", task=app("thorough", fails_on=[7]), **hooks)
seen = {
    "sdk": langfuse.__version__,
    "rows": [{each.name: each.value for each in item.evaluations} for item in new.item_results],
    "run": {each.name: each.value for each in new.run_evaluations},
    "gate": decision(baseline, new),
    "compared": compare_results(old, new, judge=judge).model_dump(mode="json"),
    "pushed": decision(baseline, new, push=True),
    "calls": len(calls),
    "id": new.experiment_id,
}

# The same run name twice, the second time with bad answers.
dataset.run_experiment(name="qa", run_name="pr-17", task=app("thorough"))
worse = dataset.run_experiment(name="qa", run_name="pr-17", task=app("no"))
seen["worse"] = [decision(baseline, worse, push=push) for push in (False, True)]
seen["raised"] = decision(
    baseline,
    dataset.run_experiment(name="qa", run_name="raised", task=app("", fails_on=range(CASES))),
    push=True,
)
client.create_dataset_item(dataset_name="qa", id=dataset.items[0].id, status="ARCHIVED")
smaller = client.get_dataset("qa").run_experiment(name="qa", task=app("thorough"))
seen["archived"] = [decision(baseline, smaller, push=push)["skipped"] for push in (False, True)]

data = [{"input": {"n": n}} for n in (1, 1, 2)]
local = [client.run_experiment(name=words, data=data, task=app(words)) for words in ("a", "bb")]
seen["local"] = compare_results(*local, judge=judge).model_dump(mode="json")
print(json.dumps(seen))
