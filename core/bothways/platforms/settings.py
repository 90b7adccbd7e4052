"""The settings of a push."""

from bothways.pairs.settings import SourceSettings
from bothways.report.settings import ReportSettings


class PushSettings(ReportSettings, SourceSettings):
    """A push names its scores as the reports do, and reaches its platform as a pull does."""
