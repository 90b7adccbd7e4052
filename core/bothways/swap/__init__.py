"""Presentations, the concurrent runner, and sampling."""
