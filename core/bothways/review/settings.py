"""The settings of review by people."""

from pathlib import Path

from pydantic import Field

from bothways.section import Section, UserPath


class ReviewSettings(Section):
    reviewer: str | None = Field(
        None, description="The name under which your labels are saved; null for your login."
    )
    labels: UserPath = Field(
        Path("bothways.labels.jsonl"), description="A label file that every run reads, if it exists."
    )
