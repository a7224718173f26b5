"""Nothing enters the cache unless a trusted key vouches for it."""

import pytest
from debian_archive import Deb, flip_a_bit, whole_kernel

import perfconform_images as images
from perfconform_images import host

IN_RELEASE = "dists/trixie/InRelease"


def assert_refused(message):
    with pytest.raises(images.ImageError, match=message):
        images.kernel("6.12")
    assert images.cached_kernel("6.12") is None


def test_an_altered_release_file(mirror):
    mirror.files[IN_RELEASE] = mirror.files[IN_RELEASE].replace(b"SHA256:\n", b"A: b\nSHA256:\n")
    assert_refused("bad signature")


def test_an_unsigned_release_file(mirror):
    mirror.files[IN_RELEASE] = b"<html>Please log in</html>"
    assert_refused("no valid signature")


def test_an_unknown_key(mirror, signers):
    mirror.publish("trixie", [whole_kernel("6.12.9")], signers[1])
    assert_refused("no signature by a key in .* debian-archive-keyring")


def test_the_signed_index_of_another_suite(mirror):
    mirror.publish("bookworm", [whole_kernel("6.12.9")])
    mirror.files[IN_RELEASE] = mirror.files["dists/bookworm/InRelease"]
    assert_refused("index of bookworm, not of trixie")


def test_text_outside_the_signature_is_ignored(mirror):
    unsigned = b" " + b"0" * 64 + b" 9 main/binary-amd64/Packages.xz\n"
    mirror.files[IN_RELEASE] = unsigned + mirror.files[IN_RELEASE]
    assert images.kernel("6.12").release == "6.12.9-amd64"


@pytest.mark.parametrize("file", ["Packages.xz", ".deb"])
def test_a_wrong_hash(mirror, file):
    mirror.faults[file] = flip_a_bit
    assert_refused(f"{file} failed: its SHA-256 is")


def keyring_package(signer):
    files = {"usr/share/keyrings/debian-archive-keyring.gpg": signer.keyring.read_bytes()}
    return Deb("debian-archive-keyring", "1", files)


def test_an_old_keyring_is_renewed_from_the_release_before(mirror, signers):
    mirror.publish("bookworm", [keyring_package(signers[1])])
    mirror.publish("trixie", [whole_kernel("6.12.9")], signers[1])
    assert images.kernel("6.12").release == "6.12.9-amd64"


def test_a_key_cannot_vouch_for_itself(mirror, signers):
    for suite in ("bullseye", "bookworm", "trixie"):
        mirror.publish(suite, [keyring_package(signers[1]), whole_kernel("6.12.9")], signers[1])
    assert_refused("trixie/InRelease has no signature by a key")


def test_a_new_keyring_still_verifies_an_old_suite(mirror, signers, tmp_path, monkeypatch):
    monkeypatch.delenv("PERFCONFORM_KEYRING")
    monkeypatch.setattr(host, "KEYRING_FOLDER", tmp_path)
    assert host.KEYRING in images.missing_requirements()
    assert_refused("package debian-archive-keyring")
    (tmp_path / "debian-archive-keyring.pgp").write_bytes(signers[1].keyring.read_bytes())
    (tmp_path / "debian-archive-removed-keys.pgp").write_bytes(signers[0].keyring.read_bytes())
    assert images.kernel("6.12").release == "6.12.9-amd64"
