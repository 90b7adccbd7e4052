"""Sorts a run's labels by how their pairs were picked, which decides what they can show."""

from collections.abc import Sequence
from dataclasses import dataclass

from bothways.measure.agreement import Agreement, measure_agreement
from bothways.measure.corrected import Corrected, measure_corrected
from bothways.measure.intervals import IntervalMethod
from bothways.measure.randomness import INCONSISTENT_PAIRS, skews
from bothways.measure.sampling import shuffled_cases
from bothways.resolve.outcomes import JudgedPair

# People may skip some pairs of a sample. With more gaps, what they did label is a choice.
_COMPLETE = 2 / 3


@dataclass(frozen=True)
class Labelling:
    """Labelled pairs that are not identical."""

    every: Sequence[JudgedPair]
    # Without those that were labelled because they were inconsistent.
    fair: Sequence[JudgedPair]
    # Those that are a random sample of the run.
    random: Sequence[JudgedPair]
    # Why the other labels are not part of a random sample.
    objection: str | None = None

    @property
    def chosen(self) -> int:
        return len(self.every) - len(self.fair)

    def agreement(self, method: IntervalMethod) -> Agreement | None:
        """Chosen labels would drag a fair figure down, so they count only where there is no other."""
        return measure_agreement(self.fair, 0, method) or measure_agreement(self.every, self.chosen, method)

    def corrected(self, pairs: Sequence[JudgedPair], method: IntervalMethod) -> Corrected | None:
        if not self.every:
            return None
        corrected = measure_corrected(pairs, self.random, method)
        if corrected.withheld:
            reason = self.objection or corrected.withheld
            size = corrected.cases + 30
            corrected.withheld = f"{reason} `bothways review --sample {size}` draws a sample to label."
        return corrected


def labelling_of(pairs: Sequence[JudgedPair], seed: int) -> Labelling:
    judged = [pair for pair in pairs if pair.differs]
    every = [pair for pair in judged if pair.best_label]
    if len(every) in (0, len(judged)):
        return Labelling(every, every, every)
    sample = _sample(judged, seed) if any(pair.drawn for pair in every) else []
    both = [pair for pair in every if pair.label] + [pair for pair in sample if not pair.label]
    found = skews([pair for pair in every if pair.label], [pair for pair in judged if not pair.label])
    if found:
        on_flips = any(skew.group == INCONSISTENT_PAIRS and skew.of_labelled > skew.of_all for skew in found)
        objection = f"The source's labels are not a random sample: {found[0]}."
        return Labelling(every, sample if on_flips else both, sample, objection)
    if len(both) < len(every):
        left = len(every) - len(both)
        return Labelling(
            every, both, both, f"{left:,} labels from review are not a random sample of this run."
        )
    return Labelling(every, both, both)


def _sample(judged: Sequence[JudgedPair], seed: int) -> list[JudgedPair]:
    """The longest start of the seeded order that people have worked through.

    A label in it counts whatever its origin, or the sample would lack the flips that were reviewed earlier. Labels
    that an older run's sample left on unchanged pairs are scattered, and do not complete it.
    """
    labelled: list[JudgedPair] = []
    pairs = end = 0
    for case in shuffled_cases(judged, seed):
        pairs += len(case)
        labelled += [pair for pair in case if pair.best_label]
        if len(labelled) >= _COMPLETE * pairs and any(pair.drawn for pair in case):
            end = len(labelled)
    return labelled[:end]
