"""`profile-*`: samples in known functions of ELF files that come with the fixture.

A sample is described by its file and function, and its address follows from those. So the truth is
stated, and no replay of the maps takes part in it.
"""

from perfconform.readers.builder.blob import Values
from perfconform.readers.builder.elf import FUNCTION_SIZE, PAGE, Elf
from perfconform.readers.generated.sizes import ROUND, START, ZSTD

SERVER = Elf("/opt/demo/server", ("serve", "parse", "reply"), text_address=0x401000, base=0x400000)
TOOL = Elf("/opt/demo/tool", ("tool_main", "tool_step"), text_address=0x401000, base=0x400000)
CODEC = Elf("/opt/demo/libcodec.so", ("encode", "decode"))
PLUGIN = Elf("/opt/demo/libplugin.so", ("plugin_load", "plugin_run"))
SHIFTED = Elf(
    "/opt/demo/libshifted.so", ("first", "second"), text_offset=0x600, text_address=0x1600
)
"""As lld links: the code follows the headers in the file, and is a page further on in memory."""
LARGE = Elf(
    "/opt/demo" + "/folder-of-a-deep-tree" * 14 + "/liblarge.so",
    tuple("instance_of_a_template_" * 48 + end for end in ("one", "two")),
    text_offset=0x23000,
    text_address=0x23000,
)
"""A path of over 255 bytes, names of over 1,024 that differ at their ends, offsets past 16 bits."""
HERE, THERE = 0x7F0000001000, 0x7F5500201000
PARENT, THREAD, OTHER = 4100, 4101, 4200
EXEC = 0x2000


class _Story:
    """Records in the order of their times, and where each sample really was."""

    def __init__(self) -> None:
        self.records: list[Values] = []
        self._places: list[Values] = []
        self._files: dict[Elf, int] = {}
        self.start(PARENT, SERVER)

    def start(self, pid: int, program: Elf) -> None:
        self._add("COMM", pid, misc=EXEC, comm=program.path.rpartition("/")[2])
        self.map(pid, program, program.text_address)

    def fork(self, pid: int, tid: int) -> None:
        self._add("FORK", pid, tid=tid, ppid=PARENT, ptid=PARENT)

    def map(self, pid: int, elf: Elf, address: int) -> None:
        inode = self._files.setdefault(elf, 1000 + len(self._files))
        file = {"maj": 254, "min": 3, "ino": inode, "ino_generation": 1, "filename": elf.path}
        where = {"addr": address, "len": PAGE, "pgoff": _page_of(elf), "prot": 5, "flags": 2}
        self._add("MMAP2", pid, **file, **where)

    def run(self, pid: int, elf: Elf, at: int, counts: tuple[int, ...], **fields: int) -> None:
        """So many samples in each function, in turn at its first, a middle and its last byte."""
        for function, count in zip(elf.functions, counts, strict=True):
            for turn in range(count):
                offset = elf.offset_of(function) + (0, 0x42, FUNCTION_SIZE - 1)[turn % 3]
                period = (2**32 if elf is LARGE else 1000) + 37 * len(self.records)
                self._add("SAMPLE", pid, ip=at + offset - _page_of(elf), period=period, **fields)
                place = {"filename": elf.path, "offset": offset, "symbol": function}
                self._places.append({"kind": "by_place"} | place | {"samples": 1, "period": period})

    def described(self, **features: object) -> Values:
        build_ids = [
            {"misc": 2, "pid": 2**32 - 1, "build_id": elf.build_id, "filename": elf.path}
            for elf in self._files
        ]
        return {
            "attr": {"sample_type": ["IP", "TID", "TIME", "ID", "CPU", "PERIOD"]},
            "features": {"build_id": build_ids} | features,
            "records": [*self.records, ROUND],
            "places": self._places,
            "elf_files": list(self._files),
        }

    def _add(self, kind: str, pid: int, **fields: object) -> None:
        time = START + 250_000 * (len(self.records) + 1)
        self.records.append({kind: {"pid": pid, "tid": pid, "time": time, "cpu": 0} | fields})


def _page_of(elf: Elf) -> int:
    return elf.text_offset - elf.text_offset % PAGE


def _two_threads() -> _Story:
    story = _Story()
    story.map(PARENT, CODEC, HERE)
    story.fork(PARENT, THREAD)
    story.run(PARENT, SERVER, SERVER.text_address, (1, 4, 2))
    story.run(PARENT, CODEC, HERE, (5, 3), tid=THREAD)
    return story


def threads() -> Values:
    """Two threads, in a program and in its library. No two samples have the same period."""
    return _two_threads().described()


def pipe() -> Values:
    """The profile of two threads, in a pipe."""
    return _two_threads().described(build_id=None) | {"mode": "pipe"}


def compressed() -> Values:
    """The profile of two threads, in COMPRESSED records."""
    return _two_threads().described(compressed=ZSTD) | {"compression": {"record": "COMPRESSED"}}


def directory() -> Values:
    """The profile of two threads, in the directory format."""
    story = _two_threads()
    files = {"records": story.records[:3], "thread_files": [story.records[3:9], story.records[9:]]}
    return story.described(dir_format=1) | files


def big_endian() -> Values:
    """The profile of two threads, from a big-endian machine, whose ELF files are so too."""
    return _two_threads().described(arch="s390x", cpuid="IBM,3931,703,A01") | {"byte_order": "big"}


def two_events() -> Values:
    """Two events in the same functions, and a library with long names and large periods."""
    story = _two_threads()
    story.map(PARENT, LARGE, THERE)
    story.run(PARENT, LARGE, THERE, (2, 3))
    story.run(PARENT, SERVER, SERVER.text_address, (3, 0, 1), event=1)
    second = {"name": "page-faults", "config": 2, "ids": [81, 82], "flags": ["sample_id_all"]}
    return story.described() | {"events": [{"name": "cpu-clock", "ids": [71, 72]}, second]}


def processes() -> Values:
    """One library at two addresses in two processes, and two files at each of two addresses."""
    story = _two_threads()
    story.start(OTHER, TOOL)
    story.map(OTHER, CODEC, THERE)
    story.map(OTHER, PLUGIN, HERE)
    story.run(OTHER, TOOL, TOOL.text_address, (2, 1))
    story.run(OTHER, CODEC, THERE, (1, 2))
    story.run(OTHER, PLUGIN, HERE, (3, 1))
    story.run(PARENT, CODEC, HERE, (0, 2))
    return story.described()


def _with_child() -> _Story:
    story = _two_threads()
    story.fork(OTHER, OTHER)
    story.run(OTHER, CODEC, HERE, (2, 4))
    return story


def forked_child() -> Values:
    """A forked child runs in its parent's library, for which it has no map of its own."""
    return _with_child().described()


def remapping_child() -> Values:
    """A forked child runs in its parent's library, and then maps another there for itself alone."""
    story = _with_child()
    story.map(OTHER, PLUGIN, HERE)
    story.run(PARENT, CODEC, HERE, (1, 2))
    return story.described()


def after_exec() -> Values:
    """A process runs another program, which lies at the address of the first."""
    story = _Story()
    story.run(PARENT, SERVER, SERVER.text_address, (2, 1, 1))
    story.start(PARENT, TOOL)
    story.run(PARENT, TOOL, TOOL.text_address, (1, 4))
    return story.described()


def replaced_library() -> Values:
    """A library is unloaded, and another is loaded at the same address."""
    story = _two_threads()
    story.map(PARENT, PLUGIN, HERE)
    story.run(PARENT, PLUGIN, HERE, (2, 5))
    return story.described()


def shifted_segment() -> Values:
    """A library whose code has another offset in the file than its address."""
    # With ordinary files too, or a tool that names nothing here would seem never to name anything.
    story = _two_threads()
    story.map(PARENT, SHIFTED, THERE)
    story.run(PARENT, SHIFTED, THERE, (4, 3))
    return story.described()


def late_map() -> Values:
    """A map was made on another CPU, so its record is stored after the samples that need it."""
    story = _two_threads()
    library = story.records.pop(2)
    story.records.append({"MMAP2": library["MMAP2"] | {"cpu": 1, "sample_id": {"id": 72}}})
    return story.described()


ALL = (
    threads,
    pipe,
    compressed,
    directory,
    big_endian,
    two_events,
    processes,
    forked_child,
    remapping_child,
    after_exec,
    replaced_library,
    shifted_segment,
    late_map,
)
