"""refperf with one of the classic faults of `report` and `top`: `symbol_mutants.py NAME ARGS`."""

import atexit
import sys

from refperf import cli
from refperf.abi import Misc, RecordType
from refperf.reader import CounterHistory, ordered
from refperf.report import profile, replay
from refperf.report.machine import Machine
from refperf.symbols.binaries import Binaries
from refperf.symbols.image import Image
from refperf.symbols.model import Mapping
from refperf.symbols.ranges import SharedRanges

MUTANTS = {}


def mutant(function):
    MUTANTS[function.__name__.replace("_", "-")] = function


def _changing(type, change):
    """`change` gets the machine, a record of this type and its fields. False drops the record."""
    apply = Machine.apply

    def changed(machine, record, fields):
        kept = record.type != type or change(machine, record, fields) is not False
        return kept and apply(machine, record, fields)

    Machine.apply = changed


@mutant
def harmless():
    pass


@mutant
def offset_is_address():
    Image.symbol_at = lambda image, offset: image._table.find(offset)


@mutant
def map_offset_ignored():
    _changing(RecordType.MMAP2, lambda machine, record, fields: fields.update(pgoff=0))


@mutant
def child_without_maps():
    SharedRanges.copy = lambda ranges: SharedRanges()


@mutant
def child_shares_maps():
    SharedRanges.copy = lambda ranges: ranges


@mutant
def first_map_stays():
    def is_free(machine, record, fields):
        process = machine.task(fields["pid"], fields["tid"]).process
        return process.mappings.find(fields["addr"]) is None

    _changing(RecordType.MMAP2, is_free)


@mutant
def one_address_for_each_file():
    first = {}

    def move(machine, record, fields):
        fields["addr"] = first.setdefault((fields["filename"], fields["pgoff"]), fields["addr"])

    _changing(RecordType.MMAP2, move)


@mutant
def files_known_by_base_name():
    image, first = Binaries.image, {}
    Binaries.image = lambda own, task, map: first.setdefault(map.name, image(own, task, map))


@mutant
def samples_after_all_else():
    in_memory = replay.in_memory
    replay.in_memory = lambda recording: sorted(
        in_memory(recording), key=lambda each: isinstance(each, ordered.SampleRun)
    )


@mutant
def renaming_ignored():
    def is_first(machine, record, fields):
        return bool(record.misc & Misc.COMM_EXEC) or not fields["sample_id"]["time"]

    _changing(RecordType.COMM, is_first)


@mutant
def all_in_one_file():
    Mapping.name = b"libhot.so"


@mutant
def samples_counted():
    periods = CounterHistory.periods
    CounterHistory.periods = lambda *arguments: [(event, 1) for event, _ in periods(*arguments)]


@mutant
def callers_left_out():
    replay.Replay.chain = lambda own, site: []


@mutant
def recursion_counted_again():
    profile._each_once = list


@mutant
def invented_row():
    atexit.register(print, "    40.00%  app  libhot.so  [.] invented")


if __name__ == "__main__":
    replay._BULK_BYTES = float("inf")  # so that each fault has one place
    MUTANTS[sys.argv[1]]()
    sys.exit(cli.main(sys.argv[2:]))
