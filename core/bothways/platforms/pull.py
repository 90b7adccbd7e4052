"""Streams a match-up's pairs into the store, so that all input is checked before any call."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

import orjson

from bothways.errors import InputError
from bothways.judges.base import Reply
from bothways.model import VERDICTS, Side
from bothways.pairs.outputs import Recorded, Row, Rows
from bothways.pairs.pair import Pair, Skipped
from bothways.pairs.pairing import (
    Coverage,
    Key,
    by_case,
    by_named_key,
    by_platform_key,
    pair_row,
    pair_variants,
)
from bothways.pairs.prepare import PairMaker
from bothways.pairs.render import digest, storable
from bothways.pairs.rendered import rendered
from bothways.pairs.settings import SourceSettings
from bothways.platforms.sources import NO_PLATFORM, Chosen, Matchup, Pulled
from bothways.store.database import Store
from bothways.store.filling import Chunk, fill
from bothways.store.pairs import Packed
from bothways.store.records import Run, StoredVariant
from bothways.tables.chunks import read_ahead

_BARE_REPLIES = {verdict: Reply(verdict=verdict) for verdict in VERDICTS}
# With the recorded verdicts, if any: with the baseline first, then with the candidate first.
Item: TypeAlias = tuple[Pair | Skipped, tuple[Recorded, Recorded] | None]


@dataclass
class Stored:
    """What was pulled."""

    baseline: StoredVariant
    candidate: StoredVariant
    notes: list[str] = field(default_factory=list)
    recorded_by: str | None = None
    # A file's columns that the judge does not see.
    unseen_columns: list[str] = field(default_factory=list)
    # How many of each side's outputs opened with thinking, which was left out.
    thinking: dict[Side, int] = field(default_factory=dict)
    pairs: int = 0
    unanswered: int = 0
    masked: int = 0
    categorised: int = 0
    labelled: int = 0
    # Pairs in which that side's output has a context, its own or the shared one.
    baseline_contexts: int = 0
    candidate_contexts: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    # A sum of digests, so that row order does not matter.
    _sum: int = 0

    @property
    def pairs_digest(self) -> str:
        return f"{self._sum % 2**128:032x}"

    def count(self, pair: Pair) -> None:
        self.pairs += 1
        self.masked += pair.masked
        self.categorised += pair.category is not None
        self.labelled += pair.label is not None
        self.baseline_contexts += bool(pair.context or pair.baseline_context)
        self.candidate_contexts += bool(pair.context or pair.candidate_context)
        self._sum += int(digest(pair.case, pair.key), 16)


def pull(
    matchup: Matchup | Pulled,
    store: Store,
    run: Run,
    settings: SourceSettings,
    *,
    recorded: bool,
    may_be_empty: bool = False,
) -> Stored:
    """A refused pull leaves nothing in the store. In a ranking, a match-up `may_be_empty`."""
    if isinstance(matchup, Pulled):
        stored, maker, items = _from_rows(matchup, settings, recorded=recorded)
    elif recorded:
        raise InputError(
            "--judge recorded needs one file of pairs with their verdicts. Name a judge to call."
        )
    else:
        stored, maker, items = _from_variants(matchup, settings)
    try:
        fill(store, run, _chunks(items, stored, settings))
        # A candidate that failed every case has lost, and gets its decision.
        if not (stored.pairs or may_be_empty or (stored.unanswered and not recorded)):
            raise InputError(_nothing_to_judge(stored.candidate.source, stored.skipped))
    except InputError:
        store.runs.clear(run)
        raise
    stored.thinking = dict(maker.thinking)
    stored.unseen_columns = _unseen_columns(matchup)
    stored.notes += _without_effect(settings, stored, matchup)
    return stored


def _unseen_columns(matchup: Matchup | Pulled) -> list[str]:
    if isinstance(matchup, Matchup):
        names = [*matchup.baseline.variant.unseen_columns, *matchup.candidate.variant.unseen_columns]
    else:
        names = list(matchup.content.unseen_columns) if isinstance(matchup.content, Rows) else []
    return list(dict.fromkeys(map(storable, names)))


def _without_effect(settings: SourceSettings, stored: Stored, matchup: Matchup | Pulled) -> Iterator[str]:
    """These are notes and not errors, since one bothways.toml may serve several sources."""
    sides = () if isinstance(matchup, Pulled) else (matchup.baseline, matchup.candidate)
    if (settings.since or settings.until) and not any(side.variant.windowed for side in sides):
        yield "Every row was used: --since and --until apply only to a selection of traces or logs."
    if "category_by" in settings.model_fields_set and not stored.categorised:
        yield f"No pair has a category under {settings.category_by!r}. Check --category-by."
    if settings.label_score and not stored.labelled:
        yield f"No pair has the score {settings.label_score!r} on both outputs, so none has a label."
    if settings.label_values and not stored.labelled:
        yield "No pair has a label, so --map-label had no effect. Name the column with --column label=NAME."
    if settings.context and not (stored.baseline_contexts or stored.candidate_contexts):
        yield f"No pair has any context under {settings.context!r}. Check --context."


def _nothing_to_judge(source: str, reasons: Counter[str]) -> str:
    if "no_verdict" in reasons:
        return (
            f"{source} has no row with verdicts in both orders. Fill the columns verdict_baseline_first and "
            "verdict_candidate_first, or name a judge to call."
        )
    skipped = ", ".join(f"{count:,} {reason}" for reason, count in reasons.most_common()) or "none"
    fix = "Check that both variants answered the same cases."
    if any(reason.endswith("no_output_field") for reason in reasons):
        fix = "The outputs have nothing at that path: correct --output-field."
    return f"{source} gave no pair to judge (outputs skipped: {skipped}). {fix}"


def _from_rows(
    pulled: Pulled, settings: SourceSettings, *, recorded: bool
) -> tuple[Stored, PairMaker, Iterator[Item]]:
    rows = pulled.content
    assert isinstance(rows, Rows)
    baseline, candidate = (
        StoredVariant(
            name=storable(name), platform=pulled.platform, source=pulled.source, unpushable=NO_PLATFORM
        )
        for name in (rows.baseline_name, rows.candidate_name)
    )
    maker = PairMaker.of(settings, rows.model_names)
    items = (item for row in rows.rows for item in _row_items(row, maker, settings, recorded))
    return Stored(baseline, candidate, recorded_by=rows.recorded_by), maker, items


def _row_items(row: Row | Skipped, maker: PairMaker, settings: SourceSettings, recorded: bool) -> list[Item]:
    if isinstance(row, Skipped):
        return [(row, None)]
    candidate = rendered(row.candidate, "candidate", row.place, settings)
    baseline = rendered(row.baseline, "baseline", row.place, settings, like=candidate)
    if recorded and row.baseline_first and row.candidate_first and baseline.usable and candidate.usable:
        pair = maker.pair(baseline, candidate, row.label)
        pair.labels = row.labels
        return [(pair, (row.baseline_first, row.candidate_first))]
    made = pair_row(baseline, candidate, maker, row.label)
    if isinstance(made[0], Pair):
        made[0].labels = row.labels
        if recorded and not made[0].identical:
            made = [maker.skipped(item, "no_verdict") for item in (baseline, candidate)]
    return [(item, None) for item in made]


def _from_variants(matchup: Matchup, settings: SourceSettings) -> tuple[Stored, PairMaker, Iterator[Item]]:
    baseline, candidate = matchup.baseline, matchup.candidate
    outputs = baseline.outputs, candidate.outputs
    _refuse_shared_rows(baseline, candidate)
    old, new = baseline.variant, candidate.variant
    maker = PairMaker.of(
        settings,
        [*old.model_names, *new.model_names],
        show_reference=not (old.is_reference or new.is_reference),
    )
    coverage = Coverage(new.was_asked, old.pending, new.pending, settings.partial, new.omits_failures)
    made = pair_variants(*outputs, maker, _key(matchup, settings), coverage)
    stored = Stored(baseline.stored(), candidate.stored(), [matchup.note] if matchup.note else [])
    return stored, maker, ((item, None) for item in made)


def _key(matchup: Matchup, settings: SourceSettings) -> Key:
    if settings.pair_by:
        return by_named_key
    space = matchup.baseline.variant.key_space
    return by_platform_key if space and space == matchup.candidate.variant.key_space else by_case


def _refuse_shared_rows(baseline: Chosen, candidate: Chosen) -> None:
    """Two filters that overlap would pair a row with itself, which is a free tie."""
    if baseline.pulled.platform != candidate.pulled.platform:
        return
    same_experiment = baseline.variant.ref == candidate.variant.ref
    for address in filter(baseline.addresses.__contains__, candidate.addresses):
        # Without a link, a row's reference may be unique only within its experiment.
        if same_experiment or orjson.loads(address)[0]:
            raise InputError(
                f"{candidate.addresses[address]} belongs to the baseline as well. Narrow the sources so that no "
                "row is in both."
            )


def _chunks(items: Iterator[Item], stored: Stored, settings: SourceSettings) -> Iterator[Chunk]:
    """Counts the items into `stored` on the way."""
    chunk = Chunk(Packed(), {})
    for made, verdicts in read_ahead(items):
        if chunk.pairs.is_full:
            yield chunk
            chunk = Chunk(Packed(), {})
        if isinstance(made, Skipped):
            chunk.pairs.add_skipped(made)
            stored.skipped[made.reason] += 1
            stored.unanswered += made.unanswered
            continue
        if verdicts:
            chunk.recorded[stored.pairs] = _reply(verdicts[0]), _reply(verdicts[1])
        chunk.pairs.add_pair(stored.pairs, made)
        stored.count(made)
        if stored.pairs > settings.max_pairs:
            raise settings.too_many_pairs(stored.candidate.source)
    yield chunk


def _reply(given: Recorded) -> Reply:
    if not (given.reply or given.verdicts):
        return _BARE_REPLIES[given.verdict]
    return Reply(verdict=given.verdict, verdicts=dict(given.verdicts or {}), text=given.reply)
