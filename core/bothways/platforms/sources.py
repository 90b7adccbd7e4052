"""From SOURCE arguments to the variants that are compared."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike, fspath
from pathlib import Path
from typing import Any, TypeAlias

import orjson

from bothways import plugins
from bothways.errors import InputError, nearest
from bothways.model import Side
from bothways.pairs.from_python import table_from_python
from bothways.pairs.held import Held, hold
from bothways.pairs.outputs import Rows, Variant
from bothways.pairs.rendered import Rendered, rendered
from bothways.pairs.roles import baseline_by_name, counterparts
from bothways.pairs.settings import SourceSettings
from bothways.platforms.adapter import Adapter
from bothways.redact import redact
from bothways.store.records import StoredVariant
from bothways.tables.read import name_of

# The last also stands for a DataFrame.
Source: TypeAlias = str | PathLike[str] | Variant | Rows | Iterable[Mapping[str, Any]]

NO_PLATFORM = "a file or list of pairs has no platform to write to"
_FILES = "files"
_IN_MEMORY = "python"


@dataclass(frozen=True)
class Pulled:
    platform: str
    source: str
    content: Sequence[Variant] | Rows

    @property
    def variants(self) -> Sequence[Variant]:
        if isinstance(self.content, Rows):
            raise InputError(
                f"{self.source} already holds pairs. Give it as the only source of `bothways run`."
            )
        return self.content

    @property
    def listing(self) -> str:
        """Such as "2 variants: 'a', 'b'"."""
        names = [f"{v.name!r} (or {v.aliases[0]})" if v.aliases else repr(v.name) for v in self.variants]
        return f"{len(names)} variant{'' if len(names) == 1 else 's'}: {', '.join(names) or 'none'}"


@dataclass(eq=False)
class Chosen:
    """A variant whose outputs are read and rendered once, however many match-ups it is in."""

    pulled: Pulled
    variant: Variant
    settings: SourceSettings
    # The variant's name, with its source where another variant of a ranking has the same.
    name: str = ""
    # Where each row stands on its platform, with its place for a message. Filled as the outputs are read.
    addresses: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.name = self.name or self.variant.name

    @cached_property
    def outputs(self) -> list[Held]:
        return hold(self._rendered(), self.settings.pair_by)

    def _rendered(self) -> Iterator[Rendered]:
        source, variant = self.pulled.source, self.variant
        place = source if source == variant.name else f"{source}, {variant.name}"
        for number, output in enumerate(variant.outputs(), 1):
            if number > self.settings.max_pairs:
                raise self.settings.too_many_pairs(source)
            item = rendered(output, "candidate", f"{place}, row {output.id or number}", self.settings)
            if output.ref is not None and output.problem != "superseded":
                self.addresses[orjson.dumps([output.url, output.ref]).decode()] = item.place
            yield item

    @property
    def identity(self) -> tuple[str, str]:
        variant, pulled = self.variant, self.pulled
        if pulled.platform == _IN_MEMORY:
            return pulled.platform, variant.identity or str(id(variant))
        return pulled.platform, variant.identity or f"{pulled.source}#{variant.name}{variant.aliases}"

    def stored(self) -> StoredVariant:
        return StoredVariant(
            name=self.name,
            platform=self.pulled.platform,
            source=self.pulled.source,
            ref=self.variant.ref,
            unpushable=self.variant.unpushable
            or (NO_PLATFORM if self.pulled.platform in (_FILES, _IN_MEMORY) else None),
        )


@dataclass(frozen=True)
class Matchup:
    baseline: Chosen
    candidate: Chosen
    note: str | None = None


def adapter_for(platform: str, settings: SourceSettings) -> Adapter:
    installed = plugins.installed(plugins.ADAPTERS)
    if platform not in installed.names:
        raise InputError(
            f"No adapter is installed for {platform!r}. Nearest: {nearest(platform, installed.names)}."
        )
    adapter: Adapter = installed[platform].load()(settings)
    return adapter


def matchups(
    sources: Sequence[Source], settings: SourceSettings, candidates: Sequence[str] = ()
) -> list[Matchup | Pulled]:
    """One for each candidate. A `Pulled` here holds ready rows."""
    names = list(candidates) or [settings.candidate or ""]
    if not sources:
        raise InputError("No source was given. Name a file of pairs, or one or two sources on a platform.")
    if len(sources) > 1:
        found = _across(sources, settings, names)
    else:
        # A generator of dicts could not be read again for the next candidate.
        source = list(sources[0]) if len(names) > 1 and isinstance(sources[0], Iterator) else sources[0]
        first = _pull(source, _choosing(settings, names[0]), alone=True)
        if isinstance(first.content, Rows):
            return [first, *(_pull(source, _choosing(settings, name), alone=True) for name in names[1:])]
        found = _within(first, settings, names)
    _refuse_repeats([*dict.fromkeys(each.baseline for each in found), *(each.candidate for each in found)])
    return list(found)


def every_variant(sources: Sequence[Source], settings: SourceSettings) -> list[Chosen]:
    """The variants of a ranking, each under a name of its own. Any two make a `Matchup`."""
    pulls = [
        _pull(source, settings, alone=False, ranked=True, unnamed=f"source {number}")
        for number, source in enumerate(sources, 1)
    ]
    found = [Chosen(pulled, variant, settings) for pulled in pulls for variant in pulled.variants]
    _refuse_repeats(found)
    uses = Counter(chosen.name for chosen in found)
    for chosen in found:
        if uses[chosen.name] > 1:
            chosen.name = f"{chosen.name} ({chosen.pulled.source})"
    uses = Counter(chosen.name for chosen in found)
    for number, chosen in enumerate(found, 1):
        if uses[chosen.name] > 1:
            chosen.name = f"{chosen.name} #{number}"
    return list(dict.fromkeys(named_among(found, name) for name in settings.variants)) or found


def named_among(variants: Sequence[Chosen], name: str) -> Chosen:
    """The one variant with this name or, failing that, this alias."""
    found = [each for each in variants if name == each.name] or [
        each for each in variants if name in (each.variant.name, *each.variant.aliases)
    ]
    if len(found) != 1:
        pulls = {id(each.pulled): each.pulled for each in variants}.values()
        holdings = " ".join(f"{pulled.source} holds {pulled.listing}." for pulled in pulls)
        problem = "Several variants fit" if found else "There is no variant"
        raise InputError(f"{problem} {name!r}. {holdings} Name one of them.")
    return found[0]


def _choosing(settings: SourceSettings, candidate: str | None) -> SourceSettings:
    return settings.model_copy(update={"candidate": candidate or None})


def _pull(
    source: Source, settings: SourceSettings, *, alone: bool, ranked: bool = False, unnamed: str = "pairs"
) -> Pulled:
    """`unnamed` names a table that Python code hands over."""
    if isinstance(source, Rows):
        return Pulled(_IN_MEMORY, unnamed, source)
    if isinstance(source, Variant):
        return Pulled(source.platform or _IN_MEMORY, source.name, [source])
    if not isinstance(source, str | PathLike):
        content = table_from_python(source, settings, alone=alone, ranked=ranked)
        for variant in () if isinstance(content, Rows) else content:
            variant.identity = f"{id(source)}#{variant.name}"
            variant.name = variant.name or unnamed
        return Pulled(_IN_MEMORY, unnamed, content)
    text = fspath(source)
    prefixed = re.fullmatch(r"([A-Za-z][\w-]+):(.*)", text, re.DOTALL) if isinstance(source, str) else None
    platform, locator = (prefixed[1].lower(), prefixed[2]) if prefixed else (_FILES, text)
    if platform not in plugins.installed(plugins.ADAPTERS).names and Path(text).exists():
        platform, locator = _FILES, text
    if platform in ("http", "https"):
        raise InputError(
            "Put the platform before a link, as in langfuse:https://... or braintrust:https://..."
        )
    adapter = adapter_for(platform, settings)
    found = adapter.every_variant(locator) if ranked else adapter.pull(locator, alone=alone)
    return Pulled(platform, redact(name_of(text)), found)


def _offered(pulled: Pulled, settings: SourceSettings) -> list[Chosen]:
    return [Chosen(pulled, variant, settings) for variant in pulled.variants]


def _within(pulled: Pulled, settings: SourceSettings, names: list[str]) -> list[Matchup]:
    variants, holds = _offered(pulled, settings), f"{pulled.source} holds {pulled.listing}."
    if len(variants) < 2:
        column = ", or name the column that tells them apart with --column variant=NAME"
        raise InputError(
            f"{holds} A comparison needs two: add a second source{column if pulled.platform == _FILES else ''}."
        )
    if len(variants) > 2 and not (settings.baseline and all(names)):
        raise InputError(f"{holds} Choose with --baseline and --candidate, or use `bothways rank`.")
    candidates, note = [named_among(variants, name) for name in names if name], None
    if settings.baseline:
        baseline = named_among(variants, settings.baseline)
    elif candidates:
        baseline = next((each for each in variants if each not in candidates), variants[0])
    elif by_name := baseline_by_name(*pulled.variants):
        baseline = next(each for each in variants if each.variant is by_name)
    elif first := [each for each in variants if each.variant.default_baseline]:
        baseline = first[0]
        note = "The first column is the baseline. --baseline changes that."
    else:
        raise InputError(f"{holds} Their names do not say which is the baseline. Name it with --baseline.")
    candidates = candidates or [each for each in variants if each is not baseline]
    return [Matchup(baseline, candidate, note) for candidate in candidates]


def _across(sources: Sequence[Source], settings: SourceSettings, names: list[str]) -> list[Matchup]:
    if len(sources) == 2:
        wanted = [(sources[1], name) for name in names]
    elif len(names) in (1, len(sources) - 1):
        wanted = list(zip(sources[1:], names * len(sources), strict=False))
    else:
        raise InputError(f"{len(sources) - 1} candidate sources need one --candidate in all, or one each.")
    base = _pull(sources[0], settings, alone=False, unnamed="baseline")
    pulls = [
        _pull(source, _choosing(settings, name), alone=False, unnamed="candidate") for source, name in wanted
    ]
    is_unnamed = len(pulls) == 1 and not settings.baseline and not names[0]
    if is_unnamed and len(base.variants) > 1 and len(pulls[0].variants) > 1:
        return _column_by_column(base, pulls[0], settings)
    baseline = _only(base, settings, settings.baseline, "baseline")
    chosen = [
        _only(pulled, settings, name, "candidate") for pulled, (_, name) in zip(pulls, wanted, strict=True)
    ]
    for candidate in () if settings.baseline else chosen:
        if baseline_by_name(baseline.variant, candidate.variant) is candidate.variant:
            raise InputError(
                f"The first source is the baseline, but by their names {baseline.name!r} and {candidate.name!r} "
                f"are the wrong way round. Exchange them, or confirm with --baseline {baseline.name!r}."
            )
    return [Matchup(baseline, candidate) for candidate in chosen]


def _column_by_column(baselines: Pulled, candidates: Pulled, settings: SourceSettings) -> list[Matchup]:
    matched = counterparts(baselines.variants, candidates.variants)
    taken = {id(variant) for match in matched for variant in match}
    unmatched = [
        f"{', '.join(names)} of {pulled.source}"
        for pulled in (baselines, candidates)
        if (names := [repr(variant.name) for variant in pulled.variants if id(variant) not in taken])
    ]
    # With some left on both sides, a changed column could go unjudged while the others pass.
    if len(unmatched) > 1:
        raise InputError(
            f"Nothing says how to match {unmatched[0]} with {unmatched[1]}. Give the same variant the same name "
            "in both, or choose one of each with --baseline and --candidate."
        )
    note = f"Not compared, for lack of a counterpart: {unmatched[0]}." if unmatched else None
    return [
        Matchup(Chosen(baselines, baseline, settings), Chosen(candidates, candidate, settings), note)
        for baseline, candidate in matched
    ]


def _only(pulled: Pulled, settings: SourceSettings, name: str | None, side: Side) -> Chosen:
    variants = _offered(pulled, settings)
    if not name and len(variants) != 1:
        raise InputError(f"{pulled.source} holds {pulled.listing}. Choose one with --{side}.")
    return named_among(variants, name) if name else variants[0]


def _refuse_repeats(variants: Sequence[Chosen]) -> None:
    seen = set()
    for chosen in variants:
        if chosen.identity in seen:
            raise InputError(
                f"The same variant, {chosen.name!r}, was chosen twice. {chosen.pulled.source} holds "
                f"{chosen.pulled.listing}. Name different ones."
            )
        seen.add(chosen.identity)
