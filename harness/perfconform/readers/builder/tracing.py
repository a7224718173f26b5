"""The tracing data that describes tracepoints: the start of a trace.dat file, version 0.6."""

from perfconform.readers.builder.blob import Blob, ByteOrder

MAGIC = b"\x17\x08\x44tracing0.6\0"
PAGE_HEADER = (
    "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
    "\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
    "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
    "\tfield: char data;\toffset:16;\tsize:4080;\tsigned:1;\n"
)


def tracing_data(order: ByteOrder, formats: dict[str, list[str]]) -> bytes:
    """`formats` holds, for each subsystem, the `format` file of each of its tracepoints."""
    blob = Blob(order)

    def file(text: str) -> None:
        blob.write("#file:u64 file:hex", {"file": text.encode().hex()})

    blob.raw("magic", MAGIC)
    blob.write("big:u8 long:u8 page:u32", {"big": order == "big", "long": 8, "page": 4096})
    for name, text in ("header_page", PAGE_HEADER), ("header_event", ""):
        blob.write("name:text", {"name": name})
        file(text)
    blob.write("ftrace:u32 systems:u32", {"ftrace": 0, "systems": len(formats)})
    for system, texts in formats.items():
        blob.write("system:text #formats:u32", {"system": system, "formats": texts})
        for text in texts:
            file(text)
    blob.write("_:u32 _:u32 _:u64", {})  # No kallsyms, printk formats or saved command lines.
    blob.align(0)
    return bytes(blob.data)
