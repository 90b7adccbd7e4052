"""The `braintrust:` source."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bothways.errors import InputError
from bothways.pairs.outputs import Variant
from bothways.pairs.settings import SourceSettings
from bothways.platforms.adapter import Adapter, Push, Receipt, Review, Votes
from bothways.platforms.grouping import by_candidate
from bothways_braintrust import catalog, locators
from bothways_braintrust.exports import export_variant
from bothways_braintrust.pull import logs_of, variants_at
from bothways_braintrust.push import push_scores
from bothways_braintrust.review import fetch, send
from bothways_braintrust.table import Address, Table

if TYPE_CHECKING:
    from bothways_braintrust.account import Account


class BraintrustAdapter(Adapter):
    def __init__(self, settings: SourceSettings) -> None:
        super().__init__(settings)
        self._accounts: dict[str | None, Account] = {}

    def pull(self, locator: str, *, alone: bool) -> Sequence[Variant]:
        # The shell does not expand a "~" after the prefix.
        path = os.path.expanduser(locator)  # noqa: PTH111 (Path's raises on an unknown user)
        if os.path.isfile(path):  # noqa: PTH113 (Path's raises on a long URL)
            return [export_variant(Path(path), self.settings)]
        parsed = locators.parse(locator)
        return variants_at(self._account(parsed.org), parsed, alone=alone)

    def push(self, push: Push) -> Receipt:
        return self.push_all([push])[0]

    def push_all(self, pushes: Sequence[Push]) -> list[Receipt]:
        return by_candidate(
            pushes, lambda groups: [push_scores(self._table(g[0].candidate), g) for g in groups]
        )

    def send_review(self, review: Review) -> Receipt:
        return send(self._logs(review), review)

    def fetch_review(self, review: Review) -> Mapping[str, Votes]:
        return fetch(self._logs(review), review)

    def _table(self, ref: Any) -> Table:
        if ref is None:
            raise InputError("Scores and reviews can be written only for a Braintrust experiment or logs.")
        address = Address(**ref)
        return Table(self._account(address.org), address)

    def _logs(self, review: Review) -> Table:
        table = self._table(review.candidate)
        return logs_of(table.account, catalog.by_id(table.account, "project", table.address.project_id))

    def _account(self, org: str | None) -> "Account":
        from bothways_braintrust.account import Account

        if org not in self._accounts:
            account = Account(self.settings, org)
            self._accounts |= {org: account, account.org: account}
        return self._accounts[org]
