"""The names used from the Braintrust SDK. Importing it takes a second, so import this module late."""

from bothways.errors import missing_extra

try:
    from braintrust import Score
    from braintrust.api import BraintrustAPIError, BraintrustClient, BraintrustHTTPError, RequestTarget
    from braintrust.bt_json import bt_safe_deep_copy
    from braintrust.xact_ids import load_pretty_xact
    from requests import RequestException, Response
    from requests.adapters import HTTPAdapter
except ImportError:
    raise missing_extra("braintrust", "Braintrust") from None

__all__ = [
    "BraintrustAPIError",
    "BraintrustClient",
    "BraintrustHTTPError",
    "HTTPAdapter",
    "RequestException",
    "RequestTarget",
    "Response",
    "Score",
    "bt_safe_deep_copy",
    "load_pretty_xact",
]
