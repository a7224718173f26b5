"""One decoded value as text or JSON: addresses in hexadecimal, flags by name, strings quoted."""

import math
from collections.abc import Iterator
from typing import Any

from perfconform.common.text import as_text, quoted
from perfconform.perfdata.meanings import last_name, meaning

BYTES_SHOWN = 16
"""Of binary data, in text. A build id is always whole."""


def _words(text: str) -> list[str]:
    return text.split()


BINARY = _words("attr aux build_id bytes counters data info pad raw tag unknown_fields")
"""Fields whose bytes are no string."""
HEXADECIMAL = _words("""
    addr arrays aux_offset bitmap branch_sample_type callchain config config1 config2 config3
    config4 cookie data data_src e_flags file_offset flags from ip ips len mask misc offset pgoff
    phys_addr priv prot read_format reference regs sample_regs_intr sample_regs_user sample_type
    sig_data time_mask to transaction
""")


def text_of(owner: str, path: str, value: object) -> str:
    """One line, safe to print."""
    name = last_name(path)
    if isinstance(value, dict):
        if name == "attr":
            value = {key: item for key, item in value.items() if item}
        pairs = (f"{key}={text_of(owner, f'{path}.{key}', item)}" for key, item in value.items())
        return "{" + " ".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + " ".join(text_of(owner, path, item) for item in value) + "]"
    if isinstance(value, bytes) and name in BINARY:
        if len(value) <= BYTES_SHOWN or name == "build_id":
            return value.hex() or '""'
        return f"{value[:BYTES_SHOWN].hex()}..({len(value)}B)"
    if isinstance(value, bytes | str):
        return quoted(value)
    if type(value) is int:
        address = name in HEXADECIMAL and (owner != "tracepoint" or name not in ("len", "offset"))
        address = (address and value > 9) or value >= 1 << 63
        return meaning(owner, path, value) or (hex(value) if address else str(value))
    return str(value)


def json_of(value: object, name: str = "") -> Any:
    """Binary data becomes hexadecimal, and other bytes a string."""
    if isinstance(value, dict):
        return {key: json_of(item, key) for key, item in value.items()}
    if isinstance(value, list):
        return [json_of(item, name) for item in value]
    if isinstance(value, bytes):
        return value.hex() if name in BINARY else as_text(value)
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def leaves(value: object, path: str = "") -> Iterator[tuple[str, object]]:
    """Each number and string in nested values, with its path."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from leaves(item, f"{path}.{name}" if path else name)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from leaves(item, f"{path}[{index}]")
    elif value is not None:
        yield path, value
