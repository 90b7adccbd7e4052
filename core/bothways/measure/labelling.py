"""Sorts a run's labels by how their pairs were picked, which decides what they can show."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from bothways.measure.agreement import Agreement, measure_agreement
from bothways.measure.corrected import Corrected, measure_corrected
from bothways.measure.randomness import INCONSISTENT_PAIRS, skews
from bothways.measure.sampling import shuffled_cases
from bothways.resolve.outcomes import JudgedPair
from bothways.store.database import Store

# People may skip a few pairs of a sample. With more gaps, what they did label is a choice.
_COMPLETE = 0.9


@dataclass(frozen=True)
class Labelling:
    """Labelled pairs that are not identical."""

    every: Sequence[JudgedPair]
    # Without those that were labelled because they were inconsistent.
    fair: Sequence[JudgedPair]
    # Those that are a random sample of the run.
    random: Sequence[JudgedPair]
    # Why the others are none.
    objection: str | None = None

    @property
    def chosen(self) -> int:
        return len(self.every) - len(self.fair)

    def agreement(self, largest_case: int | None) -> Agreement | None:
        """Chosen labels would drag a fair figure down, so they count only where there is no other."""
        return measure_agreement(self.fair, 0, largest_case) or measure_agreement(
            self.every, self.chosen, largest_case
        )

    def corrected(self, pairs: Sequence[JudgedPair], largest_case: int | None) -> Corrected | None:
        if not self.every:
            return None
        corrected = measure_corrected(pairs, self.random, largest_case)
        if corrected.withheld:
            reason = self.objection or corrected.withheld
            corrected.withheld = f"{reason} `bothways review --sample 30` draws a sample to label."
        return corrected


def drawn_keys(store: Store) -> set[str]:
    """The pairs that were labelled as part of a sample, in this run or an earlier one."""
    return {key for key, origin in store.labels.origins().items() if origin == "sample"}


def labelling_of(pairs: Sequence[JudgedPair], drawn: Collection[str], seed: int) -> Labelling:
    judged = [pair for pair in pairs if not pair.identical]
    every = [pair for pair in judged if pair.best_label]
    if len(every) in (0, len(judged)):
        return Labelling(every, every, every)
    sample = _sample(judged, drawn, seed) if any(pair.key in drawn for pair in every) else []
    both = [pair for pair in every if pair.label] + [pair for pair in sample if not pair.label]
    found = skews([pair for pair in every if pair.label], [pair for pair in judged if not pair.label])
    if found:
        on_flips = any(skew.group == INCONSISTENT_PAIRS and skew.of_labelled > skew.of_all for skew in found)
        objection = f"The source's labels are no random sample: {found[0]}."
        return Labelling(every, sample if on_flips else both, sample, objection)
    if len(both) < len(every):
        left = len(every) - len(both)
        return Labelling(every, both, both, f"{left:,} labels from review are no random sample of this run.")
    return Labelling(every, both, both)


def _sample(judged: Sequence[JudgedPair], drawn: Collection[str], seed: int) -> list[JudgedPair]:
    """The longest start of the seeded order that people have worked through.

    A label in it counts whatever its origin, or the sample would lack the flips that were reviewed earlier. Labels
    that an older run's sample left on unchanged pairs are scattered, and do not complete it.
    """
    labelled: list[JudgedPair] = []
    pairs = end = 0
    for case in shuffled_cases(judged, seed):
        pairs += len(case)
        labelled += [pair for pair in case if pair.best_label]
        if len(labelled) >= _COMPLETE * pairs and any(pair.key in drawn for pair in case):
            end = len(labelled)
    return labelled[:end]
