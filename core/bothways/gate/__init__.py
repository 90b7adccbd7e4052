"""Checks, the decision, and calibration."""
