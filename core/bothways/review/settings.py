"""The settings of review by people."""

from bothways.section import Section


class ReviewSettings(Section):
    pass
