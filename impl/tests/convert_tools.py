"""Events for the tests of the reader and the converter, and babeltrace2."""

import subprocess

from perfdata_builder import Builder, event

from refperf.cli import main


def basic(more="", **attr):
    """An event with an attribute of the first size, and `more` fields after the usual four."""
    return event(f"IP TID TIME CPU {more}", **{"size": 64, "sample_period": 1, "ids": []} | attr)


def builder(*events, order="<", **features):
    return Builder(order, list(events or [basic()]), features)


def tracepoint(*fields, order="<", **features):
    """A builder for `test:point`, with fields given as (declaration, offset, size, signed)."""
    lines = (f"\tfield:{d};\toffset:{o};\tsize:{s};\tsigned:{g};\n" for d, o, s, g in fields)
    text = f'name: point\nID: 5\nformat:\n{"".join(lines)}\nprint fmt: ""\n'
    features["tracing_data"] = {"test": [text]}
    return builder(basic("RAW", type=2, config=5), order=order, **features)


def raw(data):
    """Raw data as the kernel pads it: with its u32 size, it fills whole words."""
    return (data + bytes(-(len(data) + 4) % 8)).hex()


def convert(recording, trace, *options):
    return main(["data", "convert", "--to-ctf", str(trace), "-i", str(recording), *options])


def read_trace(trace):
    command = ["babeltrace2", "--clock-cycles", "--no-delta", str(trace)]
    return subprocess.run(command, check=True, capture_output=True).stdout.decode().splitlines()


def converted(folder, data, *options):
    """The lines that babeltrace2 prints for a recording's bytes."""
    (folder / "perf.data").write_bytes(data)
    assert convert(folder / "perf.data", folder / "trace", "--force", *options) == 0
    return read_trace(folder / "trace")
