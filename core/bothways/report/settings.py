"""The settings of the report files and of pushed scores."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from bothways.section import Section, UserPath


class ReportSettings(Section):
    name: str | None = Field(
        None, pattern=r"^[A-Za-z0-9_-]{1,12}$", description="Gives pushed scores names of their own."
    )
    formats: list[Literal["markdown", "junit", "csv"]] = Field([], description="More report files to write.")
    show_losses: bool = Field(
        False, description="Put the three clearest losses, with their texts, in the Markdown."
    )
    out: UserPath = Field(Path("out"), description="The folder for reports.")

    @property
    def score_prefix(self) -> str:
        return f"bothways_{self.name}" if self.name else "bothways"
