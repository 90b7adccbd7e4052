"""Pulls the columns of a Promptfoo eval, and pushes an annotated copy of it to Promptfoo's viewer."""

from collections.abc import Sequence

from bothways.pairs.outputs import Variant
from bothways.platforms.adapter import Adapter, Push, Receipt
from bothways_promptfoo.process import Promptfoo
from bothways_promptfoo.pull import pull
from bothways_promptfoo.push import push_copies


class PromptfooAdapter(Adapter):
    def pull(self, locator: str, *, alone: bool) -> list[Variant]:
        return pull(self.settings, locator, alone=alone)

    def push(self, push: Push) -> Receipt:
        return self.push_all([push])[0]

    def push_all(self, pushes: Sequence[Push]) -> list[Receipt]:
        return push_copies(Promptfoo(self.settings), pushes)
