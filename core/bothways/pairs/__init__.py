"""Outputs, pairing and blinding."""
