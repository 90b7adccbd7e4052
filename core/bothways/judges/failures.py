"""What a provider's error means: a pair that cannot be judged, a run that cannot go on, or a failed call."""

import re
from collections.abc import Iterable

import orjson

from bothways.errors import InputError, ServiceError, TransientError
from bothways.http import RefusedError, failure
from bothways.judges.base import TOO_LONG, NotFoundError, RejectedError, Reply
from bothways.redact import redact


def _any_of(*phrases: str) -> re.Pattern[str]:
    return re.compile("|".join(phrases), re.IGNORECASE)


# Compatible servers share no error codes, so their words decide.
_TOO_LONG = _any_of(
    "context[ _]?(length|window|size|limit)",
    "(prompt|input|tokens\\)) (is )?too long",
    "(prompt|input) token count",
    "maximum (model|prompt|allowed input) length",
    "prompt exceeds max length",
    "range of input length",
    "reduce the length of the messages",
    "exceeded model token limit",
    "`inputs` (tokens|must have less)",
    "string_above_max_length",
    "request[ _]too[ _]large",
)
# Not "exceeded your current quota", which Gemini also says of a rate limit that passes.
_NO_CREDIT = _any_of(
    "insufficient_quota",
    "billing_hard_limit",
    "credit balance",
    "spend_limit",
    "specified (\\w+ )?API usage limit",
)
_WRONG_ACCOUNT = _any_of(
    "valid API key", "API key not valid", "model_not_found", "invalid model", "not a valid model"
)
_FORMAT = _any_of("response_format", "json_schema", "output_config", "grammar")
_SYSTEM_MESSAGE = _any_of(
    "system (role|messages?|prompts?|instructions?) (is |are )?not (supported|enabled|allowed)",
    "developer instruction is not enabled",
    "not support .{0,3}system",
    "roles must alternate",
)


def settle(error: ServiceError, advice: str, params: Iterable[str] = ()) -> Reply:
    """The INVALID reply for a pair that the provider will never judge. Any other error is raised."""
    if _is_too_long(error):
        return Reply(text=str(error), finish_reason=TOO_LONG)
    raise explained(error, advice, params) from None


def _is_too_long(error: ServiceError) -> bool:
    status, said = _details(error)
    return status == 413 or bool(_TOO_LONG.search(said) and not _is_plain_rate_limit(error))


def explained(error: ServiceError, advice: str, params: Iterable[str] = ()) -> ServiceError | InputError:
    """An `InputError` where every other call would fail alike, a `RejectedError` for any other 4xx."""
    status, said = _details(error)
    if status == 402 or _NO_CREDIT.search(said):
        return InputError(f"{error} Add credit or raise the account's limit, then run again to continue.")
    if status is None:
        return error
    if status < 400:
        return InputError(str(error))
    if status in (401, 405) or _WRONG_ACCOUNT.search(said):
        return InputError(f"{error} {advice}")
    if status == 404:
        return NotFoundError(f"{error} {advice}")
    if named := [name for name in params if re.search(rf"\b{re.escape(name)}\b", said)]:
        return InputError(f"{error} Correct or remove {', '.join(named)} in judge_params.")
    # Moderation and firewalls answer 403 to one text, and a key without access gets it for every text.
    return RejectedError(f"{error} {advice}" if status == 403 else str(error))


def may_reject_format(error: ServiceError) -> bool:
    """Servers word it in too many ways to list, so any bad request with no known cause may be one."""
    status, said = _details(error)
    if status in (400, 422):
        return not (_is_too_long(error) or _NO_CREDIT.search(said) or _WRONG_ACCOUNT.search(said))
    return bool(_FORMAT.search(said))


def rejects_system_message(error: ServiceError) -> bool:
    return bool(_SYSTEM_MESSAGE.search(_details(error)[1]))


def error_inside(answer: object, where: str) -> ServiceError | None:
    """The failure that a gateway reports in the body of a 200."""
    match answer:
        case {"error": error} | {"choices": [{"error": error}, *_]} if error:
            code = str(error.get("code")) if isinstance(error, dict) else ""
            status = int(code) if re.fullmatch("[45][0-9][0-9]", code) else 502
            return failure(f"{where}, inside a 200,", status, {}, redact(orjson.dumps(error).decode()))
        case {"choices": [{"finish_reason": "error"}, *_]}:
            return TransientError(f"{where} broke off its reply with an error.")
    return None


def _details(error: ServiceError) -> tuple[int | None, str]:
    return (error.status, error.body) if isinstance(error, RefusedError) else (None, str(error))


def _is_plain_rate_limit(error: ServiceError) -> bool:
    """OpenAI also answers 429 to one request that is larger than a whole minute's tokens."""
    return isinstance(error, TransientError) and error.rate_limited and "too large" not in str(error)
