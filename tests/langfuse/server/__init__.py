"""A stateful stand-in for Langfuse servers, held to their API specs and to recorded traffic."""

from tests.langfuse.server.app import V3, V4, V4_NEWER, Server

__all__ = ["V3", "V4", "V4_NEWER", "Server"]
