"""Checking the signature of a suite's InRelease file."""

from collections.abc import Sequence
from pathlib import Path

from perfconform_images import host
from perfconform_images.errors import ImageError


class UnknownSigner(ImageError):
    """The file is signed, but by no key of the keyrings."""


def signed_text(in_release: Path, keyrings: Sequence[Path], name: str) -> str:
    """The text that the signature covers, and nothing that surrounds it.

    Debian signs with the keys of several releases, and a keyring seldom has them all, which makes
    gpgv exit 2. Like apt, ask for one good signature and no bad one.
    """
    text = in_release.with_name(in_release.name + ".text")
    text.unlink(missing_ok=True)
    options: list[str | Path] = ["--homedir", in_release.parent, "--weak-digest", "SHA1"]
    for keyring in keyrings:
        options += ["--keyring", keyring]
    gpgv = host.program("gpgv")
    done = host.run(gpgv, *options, "--status-fd", "1", "--output", text, in_release, check=False)
    seen = [words[1] for words in map(str.split, done.stdout.splitlines()) if len(words) > 1]
    if "BADSIG" in seen or seen.count("PLAINTEXT") > 1:
        raise ImageError(f"{name} has a bad signature: it was altered after it was signed")
    if "GOODSIG" in seen:
        return text.read_text(errors="replace")
    if "NO_PUBKEY" in seen:
        raise UnknownSigner(
            f"{name} has no signature by a key in {keyrings[0]}: "
            f"check the mirror, or update the package {host.KEYRING.package}"
        )
    reason = done.stderr.strip().partition("\n")[0] if "EXPKEYSIG" not in seen else "key expired"
    raise ImageError(f"{name} has no valid signature ({reason})")
