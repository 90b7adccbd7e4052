from bothways.platforms.contract import Sample
from bothways.settings import load_settings
from bothways_langfuse import LangfuseAdapter


def adapter(**settings):
    return LangfuseAdapter(load_settings(**settings))


def pulled(source, **settings):
    (variant,) = adapter(**settings).pull(source.removeprefix("langfuse:"), alone=False)
    return list(variant.outputs())


def samples(count):
    """The candidate's answer is the longer one in two cases of three."""
    return [
        Sample(
            f"Question {n}?", f"Answer {n}, plainly.", f"Answer {n}{', at some length.' if n % 3 else '.'}"
        )
        for n in range(count)
    ]


def prefers_shorter(task, a, b):
    return "A" if len(a) <= len(b) else "B"


def requests_to(platform, path, method="GET"):
    return sum((verb, to[: len(path)]) == (method, path) for verb, to in platform.server.requests)
