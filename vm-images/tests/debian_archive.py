"""A small signed Debian archive, served on loopback, and the packages to fill it with."""

import hashlib
import io
import lzma
import struct
import subprocess
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import zstandard


class Signer:
    """A key that exists only for the tests."""

    def __init__(self, home):
        self.home = home
        self._gpg("--passphrase", "", "--quick-generate-key", home.name, "ed25519", "sign", "never")
        self.keyring = home / "keyring.gpg"
        self.keyring.write_bytes(self._gpg("--export"))

    def sign(self, text):
        return self._gpg("--clearsign", stdin=text.encode())

    def stop_agent(self):
        subprocess.run(["gpgconf", "--homedir", self.home, "--kill", "gpg-agent"], check=True)

    def _gpg(self, *arguments, stdin=b""):
        command = ["gpg", "--homedir", self.home, "--batch", "--pinentry-mode=loopback", *arguments]
        return subprocess.run(command, input=stdin, capture_output=True, check=True).stdout


def bzimage(release):
    setup = bytearray(0x400)
    setup[0x202:0x206] = b"HdrS"
    struct.pack_into("<H", setup, 0x20E, 0x200)
    return bytes(setup) + f"{release} (builder) #1 SMP\0".encode()


def module(depends=""):
    return f"\0license=GPL\0depends={depends}\0".encode()


def modules_in(folder):
    """What a guest needs (9p, with two levels of dependencies, and dummy), and what it does not."""
    return {
        f"{folder}/kernel/fs/9p.ko.xz": lzma.compress(module("netfs,9pnet")),
        f"{folder}/kernel/fs/netfs.ko.zst": zstandard.compress(module("fs-cache")),
        f"{folder}/kernel/fs/fs_cache.ko": module(),
        f"{folder}/kernel/net/9pnet.ko": module(),
        f"{folder}/kernel/net/dummy.ko": module(),
        f"{folder}/kernel/sound/snd.ko": module(),
    }


NEEDED_MODULES = ["9p.ko", "9pnet.ko", "dummy.ko", "fs_cache.ko", "netfs.ko"]


def _tar(files):
    """A value of type str is the target of a link."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.mode = 0o755
            if isinstance(content, str):
                member.type, member.linkname = tarfile.SYMTYPE, content
                tar.addfile(member)
            else:
                member.size = len(content)
                tar.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


class Deb:
    def __init__(self, name, version, files, *, depends="", first="", section="kernel"):
        self.control = f"Package: {name}\nVersion: {version}\nSection: {section}\n"
        self.control += f"Depends: {depends}\n" if depends else ""
        self.control += f"Pre-Depends: {first}\n" if first else ""
        self.filename = f"{name}_{version}_amd64.deb"
        members = {
            "debian-binary": b"2.0\n",
            "control.tar.xz": lzma.compress(_tar({"./control": self.control.encode()})),
            "data.tar.zst": zstandard.compress(_tar(files)),
        }
        self.content = b"!<arch>\n" + b"".join(
            f"{name:<48}{len(data):<10}`\n".encode() + data + b"\n" * (len(data) % 2)
            for name, data in members.items()
        )
        self.sha256 = hashlib.sha256(self.content).hexdigest()

    def save(self, folder):
        (folder / self.filename).write_bytes(self.content)
        return folder / self.filename


def perf_packages(version):
    """Its loader, through which patchelf is run, does nothing."""
    loader = {"usr/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2": b"#!/bin/sh\n"}
    program = f"#!/bin/sh\necho perf version {version}\n".encode()
    return [
        Deb("linux-perf", f"{version}-1", {"usr/bin/perf": program}),
        Deb("patchelf", "1", {"usr/bin/patchelf": b"", **loader}),
    ]


def whole_kernel(version):
    release = f"{version}-amd64"
    files = {f"./boot/vmlinuz-{release}": bzimage(release), **modules_in(f"lib/modules/{release}")}
    return Deb(f"linux-image-{release}-unsigned", f"{version}-1", files)


def split_kernel(version):
    """The binary package, then the modules."""
    release = f"{version}+deb13-amd64"
    folder = f"./usr/lib/modules/{release}"
    parts = {
        f"linux-binary-unsigned-{release}": {f"{folder}/vmlinuz.unsigned": bzimage(release)},
        f"linux-modules-{release}": modules_in(folder),
    }
    return [
        Deb(name, f"{version}-1~bpo13+1", files, depends=f"linux-base-{release}")
        for name, files in parts.items()
    ]


class Mirror(ThreadingHTTPServer):
    """`faults` maps the end of a path to a function that answers in the server's place."""

    def __init__(self, signer):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/debian"
        self.signer = signer
        self.files = {}
        self.faults = {}
        self.requests = []
        self.stalling = threading.Event()
        self.released = threading.Event()

    def publish(self, suite, debs, signer=None, architecture="amd64"):
        stanzas = []
        for deb in debs:
            self.files[f"pool/{deb.filename}"] = deb.content
            stanzas.append(
                f"{deb.control}Filename: pool/{deb.filename}\n"
                f"Size: {len(deb.content)}\nSHA256: {deb.sha256}\n"
            )
        index = lzma.compress("\n".join(stanzas).encode())
        name = f"main/binary-{architecture}/Packages.xz"
        listing = f" {hashlib.sha256(index).hexdigest()} {len(index)} {name}"
        self.files[f"dists/{suite}/{name}"] = index
        release = f"Codename: {suite}\nSHA256:\n{listing}\n"
        self.files[f"dists/{suite}/InRelease"] = (signer or self.signer).sign(release)

    def copy_to(self, folder):
        """A mirror of its own, as this one is now. Gives its URL."""
        for name, content in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        return folder.as_uri()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.removeprefix("/debian/")
        self.server.requests.append(path)
        if path not in self.server.files:
            self.send_error(404)
            return
        faults = (fault for end, fault in self.server.faults.items() if path.endswith(end))
        next(faults, whole)(self, self.server.files[path])

    def log_message(self, *_):
        pass


def whole(handler, content, sent=None):
    handler.send_response(200)
    handler.send_header("Content-Length", str(len(content)))
    handler.end_headers()
    handler.wfile.write(content[:sent])


def cut(handler, content):
    whole(handler, content, len(content) // 2)


def stall(handler, content):
    """Send half, and the rest only when the test sets `released`."""
    cut(handler, content)
    handler.server.stalling.set()
    handler.server.released.wait()
    handler.wfile.write(content[len(content) // 2 :])


def trickle(handler, content):
    whole(handler, content, 0)
    for byte in content:
        handler.wfile.write(bytes([byte]))
        handler.server.released.wait(0.05)


def flip_a_bit(handler, content):
    whole(handler, content[:-1] + bytes([content[-1] ^ 1]))
