"""The interface between the core and a platform's adapter."""
