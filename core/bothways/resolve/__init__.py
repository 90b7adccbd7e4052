"""The decision table and the policies."""
