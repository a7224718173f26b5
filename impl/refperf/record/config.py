"""perf's configuration files, whose syntax is git's, and the keys that bear on recording."""

import os
import re
from collections.abc import Iterator

from refperf.errors import warn
from refperf.record.options import Options, call_graph, number, stack_size

_WARNINGS_MAX = 5

_BLANK = r"(?:\s|[#;].*)*"
_SECTION = r'\[[ \t]*([\w.-]+)(?:[ \t]+"((?:[^"\\\n]|\\.)*)")?[ \t]*\]'
_ESCAPE = r'\\[\ntbn\\"]'
_VALUE = rf'(?:[^"\\\n#;]|{_ESCAPE}|"(?:[^"\\\n]|{_ESCAPE})*")*'
_SETTING = rf"([A-Za-z][\w-]*)[ \t]*(?:=({_VALUE}))?(?=[\n#;]|\Z)"
_ESCAPED = {"\n": "", "t": "\t", "b": "\b", "n": "\n"}

# record.build-id: the setting that each value changes. refperf keeps no cache of binaries.
_BUILD_ID = {
    "cache": ("skip_build_ids", False),
    "no-cache": ("skip_build_ids", False),
    "skip": ("skip_build_ids", True),
    "mmap": ("build_id_mmap", True),
    "no-mmap": ("build_id_mmap", False),
}


def load(options: Options) -> None:
    """Apply the user's configuration to `options`. No fault in it is worse than a warning."""
    for path in _paths():
        for warning in list(_load_file(path, options))[:_WARNINGS_MAX]:
            warn(warning)


def _paths() -> Iterator[str]:
    if only := os.environ.get("PERF_CONFIG"):
        yield only
        return
    if not _is_set("PERF_CONFIG_NOSYSTEM"):
        yield "/etc/perfconfig"
    if (home := os.environ.get("HOME")) and not _is_set("PERF_CONFIG_NOGLOBAL"):
        yield os.path.join(home, ".perfconfig")


def _is_set(variable: str) -> bool:
    return os.environ.get(variable, "").lower() not in ("", "0", "false", "no", "off")


def _load_file(path: str, options: Options) -> Iterator[str]:
    if not os.path.exists(path):
        return
    try:
        if os.stat(path).st_uid not in (0, os.geteuid()):
            yield f"File {path} not owned by current user or root, ignoring it."
            return
        with open(path, "rb") as file:
            text = _decode(file.read())
    except OSError as error:
        yield f"cannot read {path}, ignoring it: {error.strerror}"
        return
    for line, key, value in _settings(text):
        if key is None:
            yield f"bad config file line {line} in {path}: ignoring {value[:60]!r}"
            continue
        try:
            _apply(key, value, options)
        except ValueError as expected:
            yield f"bad config file line {line} in {path}: {key} takes {expected}, not {value!r}"


def _decode(content: bytes) -> str:
    encoding = "utf-16" if content.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8"
    text = content.decode(encoding, "replace").removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")


def _settings(text: str) -> Iterator[tuple[int, str | None, str]]:
    """Line, key and value of each setting. A malformed line has no key, and itself as value."""
    section = ""
    for match in re.finditer(rf"{_BLANK}({_SECTION}|{_SETTING}|.+|\Z)", text):
        whole, name, subsection, key, value = match.groups()
        line = text.count("\n", 0, match.start(1)) + 1
        if name:
            section = name.lower() + (f".{subsection}" if subsection else "")
        elif key and section:
            yield line, f"{section}.{key.lower()}", _unquote(value or "")
        elif whole:
            if whole.startswith("["):
                section = "?"  # The settings under a broken heading belong to no other.
            yield line, None, whole


def _unquote(value: str) -> str:
    return re.sub(r'(?s)\\(.)|"', lambda m: _ESCAPED.get(m[1], m[1] or ""), value).strip()


def _apply(key: str, value: str, options: Options) -> None:
    match key:
        case "core.proc-map-timeout":
            options.proc_map_timeout_ms = number(value)
        case "record.build-id":
            if value.lower() not in _BUILD_ID:
                raise ValueError(f"one of {', '.join(_BUILD_ID)}")
            setattr(options, *_BUILD_ID[value.lower()])
        case "record.call-graph" | "call-graph.record-mode":
            if value.lower().startswith(("fp", "dwarf")):
                vars(options).update(call_graph(value.lower()))
            else:  # perf's lbr, say. It gets its warning only if -g is given.
                options.call_graph_mode = value.partition(",")[0].lower()
        case "call-graph.dump-size":
            options.stack_size = stack_size(value)
