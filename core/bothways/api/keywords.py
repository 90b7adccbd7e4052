"""The settings as keyword arguments, so that editors complete them and type checkers find a misspelt one."""

from collections.abc import Mapping, Sequence
from datetime import date
from os import PathLike
from typing import Any, Literal, TypeAlias, TypedDict

from bothways.model import Label, Policy, Release

File: TypeAlias = str | PathLike[str] | None


class RuleKeywords(TypedDict, total=False):
    """Those that can also be changed for a stored run."""

    criteria: Mapping[str, str | Mapping[str, Any]] | Sequence[str]
    policy: Policy
    release: Release
    margin: float
    accept_categories: Sequence[str]
    require_categories: Sequence[str]
    min_cases: int
    min_picks: int
    max_flip_rate: float
    min_slot_a_share: float
    max_slot_a_share: float
    max_invalid_rate: float
    check_verbosity: bool
    check_length_controlled: bool
    calibration: File
    labels: File
    home: File


class Keywords(RuleKeywords, total=False):
    """docs/settings.md explains each."""

    # The judge
    judge_version: str | int | None
    rubric: str | None
    rubric_file: File
    template: File
    judge_params: Mapping[str, Any]
    structured: bool | None

    # The sources
    baseline: str | None
    candidate: str | None
    variants: Sequence[str]
    columns: Mapping[str, str]
    pair_by: str | None
    category_by: str
    context: str | None
    input_field: str | None
    output_field: str | None
    keep_thinking: bool
    label_values: Mapping[str, Label | Literal[""]]
    label_score: str | None
    reruns: Literal["newest", "trials"]
    partial: bool
    since: str | date | None
    until: str | date | None
    trajectory: bool
    costs: bool
    max_pairs: int
    mask: Sequence[str]
    platforms: Mapping[str, Mapping[str, Any]]

    # The calls
    concurrency: int
    timeout: float
    retries: int
    requests_per_minute: float | None
    tokens_per_minute: float | None
    max_calls: int | None
    max_cost: float | None
    price: tuple[float, float] | None
    cache: bool
    batch: bool
    repeats: int
    controls: bool
    early_stop: bool
    swap_sample: int | None
    seed: int
    progress: bool

    # The reports
    out: File
    formats: Sequence[Literal["markdown", "junit", "csv"]]
    show_losses: bool
    name: str | None
    reviewer: str | None
