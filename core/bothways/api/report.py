"""The report that Python code gets: the figures, and a way to the pairs behind them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from bothways.api.keywords import RuleKeywords
from bothways.errors import InputError
from bothways.pipeline import stored_run
from bothways.report import model
from bothways.report.assess import assess
from bothways.report.rows import rows_of
from bothways.report.view import RunView
from bothways.settings import load_settings
from bothways.store.database import open_store

if TYPE_CHECKING:
    import pandas


class Report(model.Report):
    """The keys of `bias_report.json`. The pairs stay in the store until `rows` asks for them."""

    # None for a report that was read from a file: its run is then looked for in the usual store.
    _home: Path | None = None

    @classmethod
    def of(cls, view: RunView, home: Path) -> "Report":
        report = cls.model_construct(**dict(view.report))
        report._home = home.absolute()
        return report

    def rows(self) -> Iterator[dict[str, Any]]:
        """A dict for each pair and each skipped output, as in `pairs.jsonl`, with the source's own columns."""
        with self._view() as view:
            yield from rows_of(view)

    def to_pandas(self) -> "pandas.DataFrame":
        """`rows` as a DataFrame. For Polars, give them to `polars.DataFrame`."""
        try:
            import pandas
        except ModuleNotFoundError:
            raise InputError("`to_pandas` needs pandas. Run: pip install pandas") from None
        return pandas.DataFrame(self.rows())

    def _repr_html_(self) -> str:
        from bothways.report.notebook import compact_html

        return compact_html(self)

    @contextmanager
    def _view(self) -> Iterator[RunView]:
        with open_store(self._home or load_settings().home) as store:
            run = store.runs.find(self.run)
            yield assess(store, run, run.plan and run.plan.model_copy(update={"rules": self.rules}))


def load(run: str = "latest", **rules: Unpack[RuleKeywords]) -> Report:
    """A stored run's report, as `bothways report` gives it, with no judge call.

    `run` is an id, or the start or end of one. Rules such as `policy` decide it anew, and the report says so.
    """
    with stored_run(run, rules) as (view, settings):
        return Report.of(view, settings.home)
