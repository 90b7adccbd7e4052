"""Blind review: people label pairs on a page, in a sheet or on a platform."""
