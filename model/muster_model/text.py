"""The text of a file that a person saved."""

import webencodings


def saved_text(content: bytes, errors: str = "strict") -> str:
    """UTF-8, or the UTF-16 that Windows tools write. A byte order mark is dropped."""
    text: str = webencodings.decode(content, "utf-8", errors)[0]
    return text
