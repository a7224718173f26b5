"""Finding the file behind a mapping.

A path alone proves nothing: the task may have had another root, and the file may have changed. So
we look in every place where the file could be, and take one only on the evidence of its build id
or its inode. Only a record with neither is believed by its path, and only in the task's own root.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import BinaryIO, NamedTuple
from weakref import WeakKeyDictionary

from refperf.symbols.elf import Elf, ElfError
from refperf.symbols.identity import allows_build_id, same_build_id, same_inode, same_inode_number
from refperf.symbols.image import Image, build_id_path
from refperf.symbols.live import find_live, mount_namespace, running_roots
from refperf.symbols.model import Inode, Mapping, Origin, Process, Task
from refperf.symbols.root import Root, open_regular

_OWN_ROOT = Root(b"/")
_Images = dict[object, Image | None]


class _Candidate(NamedTuple):
    file: BinaryIO | None
    root: Root
    path: bytes
    # Whether this is where the task itself would have found the path.
    as_the_task_saw_it: bool = False


class Binaries:
    def __init__(self, origin: Origin, symfs: Root | None, warn: Callable[[bytes], None]) -> None:
        self._origin = origin
        self._symfs = symfs
        self._warn = warn
        self.home = symfs or _OWN_ROOT
        self._own_namespace = mount_namespace("self")
        self._images: _Images = {}
        self._unidentified: WeakKeyDictionary[Process, _Images] = WeakKeyDictionary()
        """A map with neither inode nor build id may be of another file in each process."""
        self._at_home: dict[object, Image] = {}
        """By file, so that many such processes share one."""

    def image(self, task: Task, mapping: Mapping) -> Image | None:
        identity = mapping.build_id or mapping.inode
        images = self._images if identity else self._unidentified.setdefault(task.process, {})
        key = mapping.path, identity, task.mount_namespace
        if key not in images:
            images[key] = self._load(task, mapping)
        return images[key]

    def forget_failures(self) -> None:
        for images in self._images, *self._unidentified.values():
            for key in [key for key, image in images.items() if not image]:
                del images[key]

    def ran_at_home(self, task: Task) -> bool:
        """Whether a task that has exited had our root, as far as the recording can tell."""
        if self._symfs:
            return True
        if task.mount_namespace is not None:
            return task.mount_namespace == self._own_namespace
        program = next((each for each in task.process.mappings.values if each.is_file), None)
        if program and (file := self.home.open(program.path)):
            with file, suppress(ElfError, OSError):
                return not self._objection(Elf(file), program, self._build_ids(program), True)
        return program is None

    def _load(self, task: Task, mapping: Mapping) -> Image | None:
        build_ids = self._build_ids(mapping)
        objection = None
        for candidate in self._candidates(task, mapping, build_ids):
            if not (file := candidate.file):
                continue
            with file, suppress(ElfError, OSError):
                elf = Elf(file)
                reason = self._objection(elf, mapping, build_ids, candidate.as_the_task_saw_it)
                if not reason:
                    return self._image_of(elf, candidate)
                objection = objection or reason
        if objection:
            self._warn(b"no symbols for %s: the file found there %s" % (mapping.path, objection))
        return None

    def _image_of(self, elf: Elf, found: _Candidate) -> Image:
        if found.root is not self.home:
            return Image(elf, found.path, [found.root, self.home])
        status = os.fstat(elf.file.fileno())
        key = found.path, status.st_dev, status.st_ino, status.st_ctime_ns
        if key not in self._at_home:
            self._at_home[key] = Image(elf, found.path, [self.home])
        return self._at_home[key]

    def _objection(
        self, elf: Elf, mapping: Mapping, build_ids: set[bytes], as_the_task_saw_it: bool
    ) -> bytes | None:
        if not allows_build_id(build_ids, elf.build_id):
            return b"has another build id"
        # Several ids for one path do not say which of them this mapping had.
        if len(build_ids) == 1 or self._symfs:
            return None
        if mapping.inode:
            return None if same_inode(mapping.inode, elf.file) else b"is not the one that ran"
        return None if as_the_task_saw_it else b"is in another mount namespace"

    def _build_ids(self, mapping: Mapping) -> set[bytes]:
        """The ids that the mapped file can have had. With none, its inode must vouch for it."""
        if mapping.build_id:
            return {mapping.build_id}
        listed = self._origin.build_ids.get(mapping.path, set())
        if listed and mapping.inode and self._origin.may_be_this_machine:
            bystander = self._bystander(mapping.path, mapping.inode)
            return {each for each in listed if not same_build_id(each, bystander)}
        return listed

    def _bystander(self, path: bytes, inode: Inode) -> bytes | None:
        """The build id of a file that had this path in our root while another was mapped.

        The header's ids are read by path when recording ends. If the container has gone by then,
        perf lists the id of the binary outside, and that id must not make us use it.
        """
        if file := _OWN_ROOT.open(path):
            with file, suppress(ElfError, OSError):
                status = os.fstat(file.fileno())
                # A disk, unlike a tmpfs, keeps its files when a reboot changes its number.
                on_disk = os.major(inode.device) and os.major(status.st_dev)
                renumbered = on_disk and same_inode_number(inode.number, status.st_ino)
                was_there = status.st_mtime <= self._origin.finished
                if was_there and not renumbered and not same_inode(inode, file):
                    return Elf(file).build_id
        return None

    def _candidates(
        self, task: Task, mapping: Mapping, build_ids: set[bytes]
    ) -> Iterator[_Candidate]:
        """Each file is opened when its turn comes, and is the caller's to close."""
        path = mapping.path.removesuffix(b" (deleted)")
        if self._symfs:
            yield _below(self._symfs, path)
            return
        live = find_live(task)
        if live:
            # The kernel's paths start at the task's root; those from /proc, above its chroot.
            inside = path.removeprefix(live.root_path + b"/")
            yield _Candidate(live.open_mapped(mapping), live.root, b"/" + inside, True)
            yield _below(live.root, b"/" + inside, True)
            yield _below(live.root, path, True)
        ours = task.mount_namespace in (None, self._own_namespace)
        yield _below(self.home, path, ours and not live)
        for build_id in build_ids:
            cached = os.path.expanduser(b"~/.debug") + build_id_path(build_id) + b"/elf"
            yield _Candidate(open_regular(cached), self.home, path)
        if build_ids or mapping.inode:
            # The task may be gone while its container lives on.
            for namespace, root in running_roots():
                if task.mount_namespace in (None, namespace):
                    yield _below(root, path)


def _below(root: Root, path: bytes, as_the_task_saw_it: bool = False) -> _Candidate:
    return _Candidate(root.open(path), root, path, as_the_task_saw_it)
