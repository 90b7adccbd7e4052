"""A value with its interval, and the models that report such values."""

import inspect
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, TypeAlias

from pydantic import BaseModel, model_validator

Interval: TypeAlias = tuple[float, float]


class Estimate(NamedTuple):
    """Both parts are None where there was nothing to measure."""

    value: float | None = None
    interval: Interval | None = None


# The types of the fields of a `Measured` model that take an `Estimate`.
Estimated: TypeAlias = Annotated[float, "with an interval"]
MaybeEstimated: TypeAlias = Annotated[float | None, "with an interval"]


class Measured(BaseModel):
    """An estimated field NAME holds a plain number, and gains the field NAME_interval beside it."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        fields: dict[str, Any] = {}
        for name, kind in inspect.get_annotations(cls).items():
            fields[name] = kind
            if kind in (Estimated, MaybeEstimated):
                fields[f"{name}_interval"] = Interval if kind == Estimated else Interval | None
        cls.__annotations__ = fields

    @model_validator(mode="before")
    @classmethod
    def _split_estimates(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        fields = dict(given)
        for name, value in given.items():
            if isinstance(value, Estimate):
                fields[name], fields[f"{name}_interval"] = value
        return fields

    def estimate(self, name: str) -> Estimate:
        return Estimate(getattr(self, name), getattr(self, f"{name}_interval"))

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Interval | None:
            """Tells a type checker of the NAME_interval fields."""
