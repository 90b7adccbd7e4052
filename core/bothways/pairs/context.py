"""Retrieved context as the judge reads it."""

from typing import Any

from bothways.pairs.render import as_data, as_text, plain


def render_context(value: Any) -> str:
    """A list of passages is numbered, so that an answer's citations can be checked."""
    data = as_data(value)
    if not isinstance(data, str):
        data = plain(data)
    passages = [text for each in (data if isinstance(data, list) else [data]) if (text := _passage(each))]
    if len(passages) == 1:
        return passages[0]
    return as_text("\n\n".join(f"[{number}] {text}" for number, text in enumerate(passages, 1)))


def _passage(passage: Any) -> str:
    """Of a LangChain document, the text and its source. Its id and scores would tell the retrievers apart."""
    match passage:
        case {"lc": 1, "kwargs": {"page_content": str()} as document}:
            return _passage(document)
        case {"page_content": str(text), "metadata": {"source": str(source)}}:
            return as_text(f"{text.strip()}\nSource: {source}")
        case {"page_content": str(text)}:
            return as_text(text).lstrip()
    return as_text(passage).lstrip()
