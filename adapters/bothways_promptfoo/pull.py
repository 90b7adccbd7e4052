"""A locator is a results file, a config to run, an eval's id, or `latest`."""

from pathlib import Path

from bothways.errors import InputError
from bothways.pairs.outputs import Variant
from bothways_promptfoo.evals import Eval
from bothways_promptfoo.process import Promptfoo, scratch
from bothways_promptfoo.results import IsConfigError
from bothways_promptfoo.variants import variants


def pull(promptfoo: Promptfoo, locator: str, *, alone: bool, may_evaluate: bool) -> list[Variant]:
    with scratch() as folder:
        results = folder / "results.json"
        if _is_eval_id(locator):
            promptfoo.export(locator, results)
        else:
            path = Path(locator).expanduser()
            try:
                return variants(Eval(path, locator), alone=alone, is_users_file=True)
            except IsConfigError:
                if not may_evaluate:
                    raise InputError(
                        f"{locator} is a config, and --dry-run starts no eval, since that costs money. "
                        "Run `promptfoo eval`, then give promptfoo:latest."
                    ) from None
                promptfoo.evaluate(path, results)
        return variants(Eval(results, locator), alone=alone, is_users_file=False)


def _is_eval_id(locator: str) -> bool:
    if not locator:
        raise InputError("Write promptfoo:FILE, promptfoo:EVAL_ID or promptfoo:latest.")
    return not any(mark in locator for mark in "./\\")
