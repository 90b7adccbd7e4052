"""From SOURCE arguments to the variants that are compared."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike, fspath
from pathlib import Path
from typing import TypeAlias

from bothways import plugins
from bothways.errors import InputError, nearest
from bothways.model import Side
from bothways.pairs.outputs import Rows, Variant
from bothways.pairs.prepare import Rendered, rendered
from bothways.platforms.adapter import Adapter
from bothways.redact import redact
from bothways.settings import Settings
from bothways.store.records import StoredVariant

Source: TypeAlias = str | PathLike[str] | Variant | Rows

_FILES = "files"
_IN_MEMORY = "python"


@dataclass(frozen=True)
class Pulled:
    platform: str
    source: str
    content: Sequence[Variant] | Rows


@dataclass
class Chosen:
    pulled: Pulled
    variant: Variant
    side: Side

    @cached_property
    def outputs(self) -> list[Rendered]:
        place = f"{self.pulled.source}, {self.variant.name}, row"
        return [
            rendered(output, self.side, f"{place} {output.id or number}")
            for number, output in enumerate(self.variant.outputs(), 1)
        ]

    @property
    def identity(self) -> tuple[str, str]:
        variant, pulled = self.variant, self.pulled
        if pulled.platform == _IN_MEMORY:
            return pulled.platform, variant.identity or str(id(variant))
        return pulled.platform, variant.identity or f"{pulled.source}#{variant.name}{variant.aliases}"

    def stored(self) -> StoredVariant:
        variant, pulled = self.variant, self.pulled
        return StoredVariant(
            name=variant.name,
            platform=pulled.platform,
            source=pulled.source,
            ref=variant.ref,
            unpushable=variant.unpushable,
        )


@dataclass(frozen=True)
class Matchup:
    baseline: Chosen
    candidate: Chosen
    note: str | None = None


def adapter_for(platform: str, settings: Settings) -> Adapter:
    installed = plugins.installed(plugins.ADAPTERS)
    if platform not in installed.names:
        raise InputError(
            f"No adapter is installed for {platform!r}. Nearest: {nearest(platform, installed.names)}."
        )
    adapter: Adapter = installed[platform].load()(settings)
    return adapter


def matchups(
    sources: Sequence[Source], settings: Settings, candidates: Sequence[str] = ()
) -> list[Matchup | Pulled]:
    """One for each candidate. A `Pulled` here holds ready rows."""
    names = list(candidates) or [settings.candidate or ""]
    if not sources:
        raise InputError("No source was given. Name a file of pairs, or one or two sources on a platform.")
    if len(sources) > 1:
        return _distinct(_across(sources, settings, names))
    first = _pull(sources[0], _choosing(settings, names[0]), alone=True)
    if isinstance(first.content, Rows):
        return [first, *(_pull(sources[0], _choosing(settings, name), alone=True) for name in names[1:])]
    return _distinct(_within(first, first.content, settings.baseline, names))


def _choosing(settings: Settings, candidate: str | None) -> Settings:
    return settings.model_copy(update={"candidate": candidate or None})


def _pull(source: Source, settings: Settings, *, alone: bool) -> Pulled:
    if isinstance(source, Rows):
        return Pulled(_IN_MEMORY, "pairs", source)
    if isinstance(source, Variant):
        return Pulled(source.platform or _IN_MEMORY, source.name, [source])
    text = fspath(source)
    prefixed = re.fullmatch(r"([A-Za-z][\w-]+):(.*)", text, re.DOTALL) if isinstance(source, str) else None
    platform, locator = (prefixed[1].lower(), prefixed[2]) if prefixed else (_FILES, text)
    if platform not in plugins.installed(plugins.ADAPTERS).names and Path(text).exists():
        platform, locator = _FILES, text
    return Pulled(platform, redact(text), adapter_for(platform, settings).pull(locator, alone=alone))


def _within(
    pulled: Pulled, variants: Sequence[Variant], baseline: str | None, names: list[str]
) -> list[Matchup]:
    if len(variants) < 2:
        raise InputError(
            f"{pulled.source} holds {_listed(variants)}. A comparison needs two: add a second source."
        )
    if len(variants) > 2 and not (baseline and all(names)):
        raise InputError(
            f"{pulled.source} holds {_listed(variants)}. Choose with --baseline and --candidate."
        )
    candidates = [_named(pulled, variants, name) for name in names if name]
    others = [variant for variant in variants if not any(variant is candidate for candidate in candidates)]
    base = Chosen(
        pulled, _named(pulled, variants, baseline) if baseline else (others or variants)[0], "baseline"
    )
    note = None
    if not baseline and not candidates:
        note = f"{base.variant.name!r} comes first in the source, so it is the baseline. --baseline changes that."
    candidates = candidates or [variant for variant in variants if variant is not base.variant]
    return [Matchup(base, Chosen(pulled, variant, "candidate"), note) for variant in candidates]


def _across(sources: Sequence[Source], settings: Settings, names: list[str]) -> list[Matchup]:
    if len(sources) == 2:
        wanted = [(sources[1], name) for name in names]
    elif len(names) in (1, len(sources) - 1):
        wanted = list(zip(sources[1:], names * len(sources), strict=False))
    else:
        raise InputError(f"{len(sources) - 1} candidate sources need one --candidate in all, or one each.")
    base = _only(sources[0], settings, settings.baseline, "baseline")
    return [
        Matchup(base, _only(source, _choosing(settings, name), name, "candidate")) for source, name in wanted
    ]


def _only(source: Source, settings: Settings, name: str | None, side: Side) -> Chosen:
    pulled = _pull(source, settings, alone=False)
    variants = pulled.content
    if isinstance(variants, Rows):
        raise InputError(f"{pulled.source} already holds pairs. Give it as the only source.")
    if not name and len(variants) != 1:
        raise InputError(f"{pulled.source} holds {_listed(variants)}. Choose one with --{side}.")
    return Chosen(pulled, _named(pulled, variants, name) if name else variants[0], side)


def _named(pulled: Pulled, variants: Sequence[Variant], name: str) -> Variant:
    found = [variant for variant in variants if name == variant.name] or [
        variant for variant in variants if name in variant.aliases
    ]
    if len(found) != 1:
        problem = "fits several variants" if found else "is no variant"
        raise InputError(
            f"{name!r} {problem} of {pulled.source}, which holds {_listed(variants)}. Name one of them."
        )
    return found[0]


def _distinct(found: list[Matchup]) -> list[Matchup | Pulled]:
    seen = {found[0].baseline.identity}
    for matchup in found:
        candidate = matchup.candidate
        if candidate.identity in seen:
            variants = candidate.pulled.content
            assert not isinstance(variants, Rows)
            raise InputError(
                f"The same variant, {candidate.variant.name!r}, was chosen twice. {candidate.pulled.source} holds "
                f"{_listed(variants)}. Name different ones."
            )
        seen.add(candidate.identity)
    return list(found)


def _listed(variants: Sequence[Variant]) -> str:
    names = [f"{v.name!r} (or {v.aliases[0]})" if v.aliases else repr(v.name) for v in variants]
    return f"{len(names)} variant{'' if len(names) == 1 else 's'}: {', '.join(names) or 'none'}"
