"""Puts many prompts to one provider in a single eval, and yields each result as Promptfoo writes it."""

import asyncio
import json
import os
import shutil
import time
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from bothways.errors import InputError, TransientError
from bothways.judges.base import Messages
from bothways_promptfoo.process import Promptfoo, Running, scratch

if TYPE_CHECKING:
    from bothways.settings import Settings

_FILTER = Path(__file__).with_name("messages.cjs")
_POLL_SECONDS = 0.02
_START_UP_SECONDS = 60
_SWITCHES = (
    *("--no-cache", "--no-write", "--no-share", "--no-table", "--no-progress-bar"),
    # Their defaults, like that of --tests, come from a promptfooconfig.yaml in the working folder.
    *("--prompt-prefix", "", "--prompt-suffix", ""),
)
_ENVIRONMENT = {
    "PROMPTFOO_DISABLE_TEMPLATING": "false",
    "PROMPTFOO_STRIP_RESPONSE_OUTPUT": "false",
    "PROMPTFOO_STRIP_METADATA": "false",
    "PROMPTFOO_STRIP_PROMPT_TEXT": "true",
    "PROMPTFOO_DISABLE_DEBUG_LOG": "true",
}


async def results(provider: Any, prompts: Sequence[Messages], settings: "Settings") -> AsyncGenerator[Any]:
    """The caller closes this once it has every result. If Promptfoo ends before that, it raises."""
    with scratch() as folder:
        output = folder / "results.jsonl"
        output.touch()
        arguments = ["eval", *_inputs(folder, provider, prompts), "--output", output, *_SWITCHES]
        arguments += ["--max-concurrency", str(settings.concurrency)]
        environment = _ENVIRONMENT | {"PROMPTFOO_EVAL_TIMEOUT_MS": str(round(settings.timeout * 1000))}
        with output.open("rb") as file, Promptfoo(settings).started(arguments, environment) as running:
            async for cell in _followed(file, running, settings.timeout + _START_UP_SECONDS):
                yield cell


def _inputs(folder: Path, provider: Any, prompts: Sequence[Messages]) -> list[str | Path]:
    """The tests hold only numbers, since Promptfoo expands `{{ }}` and `file://` in vars."""
    config = {
        # So that a provider's relative path means what the user typed.
        "basePath": str(Path.cwd()),
        "providers": [provider],
        "prompts": [{"raw": "{{ number | messages }}", "label": "bothways"}],
        "nunjucksFilters": {"messages": os.path.relpath(shutil.copy(_FILTER, folder))},
        "evaluateOptions": {"generateSuggestions": False},
    }
    tests = [{"vars": {"number": number}} for number in range(len(prompts))]
    for name, content in {"config": config, "tests": tests, "prompts": list(map(_chat, prompts))}.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    return ["--config", folder / "config.json", "--tests", folder / "tests.json"]


def _chat(prompt: Messages) -> list[dict[str, str]]:
    return [{"role": role, "content": text} for role, text in prompt._asdict().items() if text]


async def _followed(file: IO[bytes], running: Running, patience: float) -> AsyncGenerator[Any]:
    heard = time.monotonic()
    while True:
        status = running.process.poll()
        for cell in _whole_lines(file):
            heard = time.monotonic()
            yield cell
        if status is not None:
            never_began = status == 1 and not file.tell()
            raise running.failure(InputError if never_began else TransientError, "finish judging")
        if time.monotonic() - heard > patience:
            raise TransientError(f"Promptfoo gave no result for {patience:g} s.")
        await asyncio.sleep(_POLL_SECONDS)


def _whole_lines(file: IO[bytes]) -> Iterator[Any]:
    while (line := file.readline()).endswith(b"\n"):
        with suppress(ValueError):
            yield json.loads(line)
    file.seek(-len(line), os.SEEK_CUR)
