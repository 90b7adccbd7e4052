import json
from itertools import count

import bothways
from bothways.platforms.contract import Sample
from bothways.settings import load_settings
from bothways_langfuse import LangfuseAdapter

_machines = count()


def push(sources, judge, **settings):
    """Each push comes from a machine with an empty store."""
    return bothways.compare(*sources, judge=judge, push=True, home=f"store-{next(_machines)}", **settings)


def judged(sources, judge):
    return bothways.compare(*sources, judge=judge)


def adapter(**settings):
    return LangfuseAdapter(load_settings(**settings))


def pulled(source, **settings):
    (variant,) = adapter(**settings).pull(source.removeprefix("langfuse:"), alone=False)
    return list(variant.outputs())


def samples(size):
    """The candidate's answer is the longer one in two cases of three."""
    return [
        Sample(
            f"Question {n}?", f"Answer {n}, plainly.", f"Answer {n}{', at some length.' if n % 3 else '.'}"
        )
        for n in range(size)
    ]


def prefers_shorter(task, a, b):
    return "A" if len(a) <= len(b) else "B"


def requests_to(platform, path, method="GET"):
    return sum((verb, to[: len(path)]) == (method, path) for verb, to in platform.server.requests)


def annotate(platform, task, *answers):
    (span,) = (
        each for each in platform.server.spans if each["input"] and f'"task":"{task}"' in each["input"]
    )
    (config,), (queue,) = platform.server.project.configs, platform.server.project.queues
    row = {"traceId": span["traceId"], "spanId": span["id"]}
    for answer in answers:
        platform.score(
            row, config["name"], answer, source="ANNOTATION", configId=config["id"], queueId=queue["id"]
        )
    return json.loads(span["output"])
