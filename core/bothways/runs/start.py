"""The start of a run. From here on, nothing that an earlier run left can be taken for its result."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bothways.report.files import clear_reports, refuse_to_replace
from bothways.settings import Settings, folder_setting
from bothways.store.database import Store, open_store
from bothways.store.records import Run


@contextmanager
def started(
    arguments: Mapping[str, Any], out: Path | None, sources: Iterable[object] = ()
) -> Iterator[tuple[Store, Run]]:
    """Comes before the settings are checked, so that even a misspelt one cannot leave an older pass standing."""
    files = [Path(source) for source in sources if isinstance(source, str | Path)]
    if out:
        clear_reports(out, keep=files)
    with open_store(folder_setting("home", arguments) or Settings().home) as store:
        run = store.runs.start()
        if out:
            refuse_to_replace(out, files)
        yield store, run
