"""Fetching one file, within a deadline."""

import base64
import hashlib
import http.client
import re
import time
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

from perfconform_images.errors import ImageError

STALL_SECONDS = 30.0
SLOWEST_BYTES_PER_SECOND = 50_000
ATTEMPTS = 3
LARGEST_UNSIZED = 16 << 20


class NotOnMirror(ImageError):
    """The mirror answered that it has no such file."""


class _Interrupted(ImageError):
    """A failure that another attempt may not meet."""


def download(url: str, target: Path, *, size: int | None = None, sha256: str | None = None) -> None:
    """Write `url` to `target`, and check it against the size and hash, where they are given."""
    for attempts_left in reversed(range(ATTEMPTS)):
        try:
            _attempt(url, target, size)
            break
        except _Interrupted:
            if not attempts_left:
                raise
    if sha256 and (found := file_sha256(target)) != sha256:
        raise ImageError(_failed(url, f"its SHA-256 is {found}, the signed index says {sha256}"))


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def without_password(url: str) -> str:
    return re.sub(r"(?<=://)[^/]*@", "", url)


def _request(url: str) -> urllib.request.Request:
    """Like apt, and unlike urllib, take a user and a password from the URL."""
    request = urllib.request.Request(without_password(url))
    if login := urllib.parse.urlsplit(url).netloc.rpartition("@")[0]:
        token = base64.b64encode(urllib.parse.unquote_to_bytes(login)).decode()
        request.add_unredirected_header("Authorization", f"Basic {token}")
    return request


def _attempt(url: str, target: Path, size: int | None) -> None:
    started = time.monotonic()
    received = 0
    try:
        reply = urllib.request.urlopen(_request(url), timeout=STALL_SECONDS)
        with reply, target.open("wb") as file:
            while chunk := reply.read1(1 << 20):
                received += file.write(chunk)
                if received > (LARGEST_UNSIZED if size is None else size):
                    raise ImageError(_failed(url, "it is longer than it should be"))
                if time.monotonic() - started > STALL_SECONDS + received / SLOWEST_BYTES_PER_SECOND:
                    raise ImageError(_failed(url, "the mirror is too slow"))
            expected = size or int(reply.headers.get("Content-Length", 0))
    except (OSError, http.client.HTTPException, ValueError) as error:
        raise _explain(url, error) from error
    if received < expected:
        raise _Interrupted(_failed(url, f"it was cut after {received} of {expected} bytes"))


def _explain(url: str, error: Exception) -> ImageError:
    if isinstance(error, urllib.error.HTTPError):
        error.close()
        message = _failed(url, f"HTTP {error.code} {error.reason}")
        if error.code in (404, 410):
            return NotOnMirror(message)
        return _Interrupted(message) if error.code >= 500 else ImageError(message)
    cause = error.reason if isinstance(error, urllib.error.URLError) else error
    if isinstance(cause, TimeoutError):
        return ImageError(_failed(url, f"it stalled for {STALL_SECONDS:g} s"))
    if isinstance(cause, FileNotFoundError):
        return NotOnMirror(_failed(url, "no such file"))
    if isinstance(cause, ConnectionResetError | http.client.IncompleteRead):
        return _Interrupted(_failed(url, "the connection was cut"))
    return ImageError(_failed(url, str(cause)))


def _failed(url: str, reason: str) -> str:
    return f"the download of {without_password(url)} failed: {reason}"
