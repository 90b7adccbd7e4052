"""How every command reads its arguments and lays out its help."""

from collections import Counter
from contextlib import suppress
from itertools import pairwise
from typing import Any

from typer import Exit
from typer.core import TyperCommand

from bothways.errors import BothwaysError

_MOST_UNGROUPED = 16
_GROUPS = {
    "What the judge is asked": "criteria rubric rubric_file template judge_version",
    "Reading the sources": "columns input_field output_field context pair_by category_by label_values label_score "
    "since until partial trajectory keep_thinking",
    "Fewer calls and lower cost": "early_stop swap_sample batch max_calls max_cost cache shard seed",
    "Rates and failed requests": "concurrency requests_per_minute tokens_per_minute timeout retries",
    "Checks of the judge": "calibration repeats controls",
    "Reports and scores": "formats show_losses name progress",
}


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """The last of two values would win in silence, and it may be the looser rule."""
        _, _, given = self.make_parser(ctx).parse_args(args=list(args))
        for option, times in Counter(given).items():
            if times > 1 and not option.multiple:
                spellings = " / ".join([*option.opts, *option.secondary_opts])
                ctx.fail(f"{spellings} is given {times} times, and takes one value. Give it once.")
        return super().parse_args(ctx, args)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """A long list of options is split into groups, the common ones first."""
        params = self.get_params(ctx)
        if len(params) <= _MOST_UNGROUPED:
            return super().format_options(ctx, formatter)
        title_of = {name: title for title, names in _GROUPS.items() for name in names.split()}
        groups: dict[str, list[tuple[str, str]]] = {title: [] for title in ("Arguments", "Options", *_GROUPS)}
        for param in params:
            if record := param.get_help_record(ctx):
                groups[title_of.get(str(param.name), f"{param.param_type_name.title()}s")].append(record)
        for title, records in groups.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records)
        return None


class StartsRun(Command):
    """A mistyped flag is a failed run too, so that an older pass does not stand for it."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        words = [
            word
            for argument in args
            for word in (argument.split("=", 1) if argument[:2] == "--" else [argument])
        ]
        try:
            return super().parse_args(ctx, args)
        except Exit:
            raise
        except Exception:
            if "--dry-run" not in words:
                from bothways.pipeline import started

                values = dict(pairwise(words))
                out, shard = values.get("--out"), values.get("--shard")
                with suppress(BothwaysError), started({"out": out}, words, shard=shard):
                    pass
            raise
