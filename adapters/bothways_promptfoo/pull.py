"""A locator is a results file, a config to run, an eval's id, or `latest`."""

from functools import partial
from pathlib import Path

from bothways.errors import InputError
from bothways.pairs.outputs import Variant
from bothways.pairs.settings import SourceSettings
from bothways.tables.read import STANDARD_INPUT
from bothways_promptfoo.evals import Eval
from bothways_promptfoo.process import Promptfoo, scratch
from bothways_promptfoo.results import IsConfigError
from bothways_promptfoo.variants import variants


def pull(settings: SourceSettings, locator: str, *, alone: bool) -> list[Variant]:
    promptfoo = Promptfoo(settings)
    offered = partial(variants, alone=alone, context_key=settings.context or "context")
    with scratch() as folder:
        results = folder / "results.json"
        if _is_eval_id(locator):
            promptfoo.export(locator, results)
        else:
            path = Path(locator).expanduser()
            try:
                return offered(Eval(path, locator), is_users_file=True)
            except IsConfigError:
                if settings.dry_run:
                    raise InputError(
                        f"{locator} is a config, and --dry-run starts no eval, since that costs money. "
                        "Run `promptfoo eval`, then give promptfoo:latest."
                    ) from None
                promptfoo.evaluate(path, results)
        return offered(Eval(results, locator), is_users_file=False)


def _is_eval_id(locator: str) -> bool:
    if not locator:
        raise InputError("Write promptfoo:FILE, promptfoo:EVAL_ID or promptfoo:latest.")
    if locator == STANDARD_INPUT:
        raise InputError(
            "Promptfoo's results cannot be read from standard input. Save them, and give promptfoo:FILE."
        )
    return not any(mark in locator for mark in "./\\")
