from bothways.platforms.adapter import Review, ReviewItem
from bothways.settings import load_settings
from bothways_braintrust import BraintrustAdapter

SCORES = {"A": 1, "TIE": 0.5, "B": 0, "SKIP": 0.01}


def adapter(**settings):
    return BraintrustAdapter(load_settings(**settings))


def variant_at(source, **settings):
    (variant,) = adapter(**settings).pull(source.removeprefix("braintrust:"), alone=False)
    return variant


def pulled(source, **settings):
    return list(variant_at(source, **settings).outputs())


def review_of(platform, count=3):
    items = [
        ReviewItem(
            key=f"key{n}", task=f"Task {n}?", reference=None, a=f"left {n}", b=f"right {n}", candidate=None
        )
        for n in range(count)
    ]
    return Review(candidate=variant_at(platform.source("candidate")).ref, items=items)


def experiment(platform, name, *events, **fields):
    """An experiment of rows that were logged by hand, with no Eval."""
    made = platform.call("POST", "/v1/experiment", project_id=platform.project_id, name=name, **fields)
    platform.ids[name] = made["id"]
    if events:
        platform.insert(name, *events)
    return platform.source(name)


def watching(seen):
    """A judge that calls every pair a tie, and keeps what it was shown."""

    def judge(task, a, b, reference=None):
        seen.append((task, a, b, reference))
        return "TIE"

    return judge


def always(text):
    return lambda _: text


def answer(platform, task, *choices):
    """As the docs describe it: a span for each reviewer, and their mean on the row."""
    row = next(root for root in platform.roots("logs") if root["input"] == task)
    child = {
        "root_span_id": row["root_span_id"],
        "span_parents": [row["span_id"]],
        "span_attributes": {"type": "review"},
    }
    spans = [
        child | {"span_id": f"r{n}", "scores": {"bothways_review": SCORES[c]}} for n, c in enumerate(choices)
    ]
    mean = sum(SCORES[choice] for choice in choices) / len(choices)
    platform.insert("logs", {"id": row["id"], "_is_merge": True, "scores": {"bothways_review": mean}}, *spans)
