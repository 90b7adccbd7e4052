"""Reads a stored run's replies again when the parser has changed since. It makes no call."""

import zlib
from dataclasses import replace
from functools import cache
from importlib.resources import files

from bothways.judges.replies import verdict_of, verdicts_of
from bothways.store.database import Store
from bothways.store.records import Run
from bothways.store.verdicts import StoredVerdict
from bothways.swap.presentations import present

_PARSER_FILES = ("parse.py", "mentions.py", "replies.py")


@cache
def parser_version() -> int:
    """A checksum of the parser's source, so that no fix can be released without changing it."""
    return zlib.crc32(
        b"".join(files("bothways.judges").joinpath(name).read_bytes() for name in _PARSER_FILES)
    )


def reread(store: Store, run: Run) -> None:
    """Recorded verdicts, and those that a third party's judge gave itself, stay as they are."""
    if run.parser == parser_version():
        return
    changed = []
    pairs = store.pairs.texts(run)
    position, pair = -1, None
    for judgment, number, (_, reply, from_text) in store.verdicts.everything(run):
        if not from_text:
            continue
        while pair is None or position < judgment.position:
            position, pair = next(pairs)
        shown = reply.text, reply.finish_reason, present(pair, judgment.order)
        verdicts = verdicts_of(*shown, reply.verdicts)
        verdict = next(iter(verdicts.values()), None) or verdict_of(*shown)
        if (verdict, verdicts) != (reply.verdict, reply.verdicts):
            changed.append(StoredVerdict(number, replace(reply, verdict=verdict, verdicts=verdicts), True))
    store.verdicts.revise(changed)
    run.parser = parser_version()
    store.runs.save(run)
