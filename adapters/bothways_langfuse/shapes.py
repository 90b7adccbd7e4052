"""The parts of Langfuse's replies that the adapter reads, and the references that it hands to the core."""

from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from bothways.errors import ServiceError, first_problem
from bothways.tables.moments import Moment


class Shape(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True)


S = TypeVar("S", bound=Shape)


def parsed(shape: type[S], value: object, path: str) -> S:
    try:
        return shape.model_validate(value)
    except ValidationError as error:
        raise ServiceError(f"Langfuse's /{path} gave an unexpected reply: {first_problem(error)}.") from None


class Meta(Shape):
    cursor: str | None = None
    total_pages: int = 0
    total_items: int = 0


class Page(Shape):
    data: list[Any]
    meta: Meta


class Named(Shape):
    id: str
    name: str


class Projects(Shape):
    data: tuple[Named]


class Experiment(Named):
    start_time: Moment
    item_count: int = 0
    dataset_id: str | None = None
    metadata: Any = None


class Observation(Shape):
    """A span. An experiment item is a span with more fields, and a v3 trace is read as a span with no id."""

    id: str | None
    trace_id: str
    start_time: Moment
    end_time: Moment | None = None
    parent_observation_id: str | None = None
    is_root_observation: bool | None = None
    type: str = "SPAN"
    name: str | None = None
    level: str | None = None
    status_message: str | None = None
    environment: str | None = None
    input: Any = None
    output: Any = None
    metadata: Any = None
    trace_name: str | None = None
    tags: list[str] | None = None
    release: str | None = None
    version: str | None = None
    experiment_item_id: str | None = None
    experiment_item_metadata: Any = None
    experiment_item_version: Moment | None = None
    experiment_dataset_id: str | None = None
    expected_output: Any = None
    session_id: str | None = None
    prompt_name: str | None = None
    prompt_version: int | None = None
    cost_details: dict[str, float] | None = None
    # The adapter sets the rest. This is the recorded input, where the dataset item's has taken its place.
    sent_prompt: Any = None
    # False for a v3 run item whose span the server does not have.
    arrived: bool = True
    superseded: bool = False

    @property
    def seconds(self) -> float:
        return (self.end_time - self.start_time).total_seconds() if self.end_time else 0

    @property
    def cost(self) -> float:
        return (self.cost_details or {}).get("total", 0)


class Subject(Shape):
    kind: str
    id: str
    trace_id: str | None = None


class Score(Named):
    value: float | str
    source: str
    timestamp: Moment
    subject: Subject
    config_id: str | None = None
    author_user_id: str | None = None
    metadata: dict[str, Any] | None = None


class Category(Shape):
    label: str
    value: float


class ScoreConfig(Named):
    is_archived: bool = False
    categories: list[Category] | None = None


class RowRef(Shape):
    """`Output.ref`: where a row's scores go."""

    trace: str
    observation: str | None
    time: Moment
    environment: str | None
    dataset: str | None = None
    superseded: bool = False


class VariantRef(Shape):
    """`Variant.ref`. Production traces belong to no experiment."""

    project: str
    experiment: str | None = None
    time: Moment | None = None
    # Set only on v3, whose comparison view lives under the dataset.
    dataset: str | None = None
