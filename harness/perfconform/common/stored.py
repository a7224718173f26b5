"""Reading what this or another release stored."""

import json
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from perfconform.common.errors import UsageError

Schema = TypeVar("Schema")


def refuse_newer(origin: object, version: object, newest_known: int) -> None:
    if isinstance(version, int) and version > newest_known:
        raise UsageError(
            f"{origin}: this is format {version}, and this perfconform reads format "
            f"{newest_known}: upgrade perfconform"
        )


def read_json(path: Path, schema: type[Schema], newest_format: int) -> Schema:
    """Keys that a later release added are passed over. Raises ValueError with what does not fit."""
    try:
        # Unlike msgspec's parser, this one takes the surrogates that stand for bytes in names.
        document: Any = json.loads(path.read_bytes())
    except OSError as error:
        raise UsageError(f"cannot open {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise ValueError(f"is not JSON, or is cut short ({error})") from None
    refuse_newer(path, isinstance(document, dict) and document.get("format"), newest_format)
    try:
        return msgspec.convert(document, schema)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise ValueError(f"does not fit its format ({error})") from None
