"""Puts a session's records into the output, in rounds, and closes it with the features."""

import time

from refperf.abi import U64, Feature
from refperf.record import features, output, records
from refperf.record.compress import Compressor
from refperf.record.options import Options
from refperf.record.session import Session
from refperf.record.tally import Tally

# FINISHED_ROUND promises that nothing after the next one is older than anything before this one.
# A CPU can be held up between stamping a record and publishing it; a long round outlasts that.
_ROUND_SECONDS = 0.1


class Writer:
    def __init__(
        self,
        options: Options,
        session: Session,
        command_line: list[str],
        pipe: output.PipeOutput | None,
    ) -> None:
        """Without a pipe, it creates the file or directory that the options name."""
        self._kernels = session.kernels
        self._features = features.describe(session.events, command_line)
        self.compressor = None
        if options.compression_level:
            self.compressor = Compressor(options.compression_level)
            self._features[Feature.COMPRESSED] = self.compressor.feature()
        self._with_build_ids = not (pipe or options.skip_build_ids or options.build_id_mmap)
        self._bpf_programs = None if pipe else session.bpf_programs
        on_bpf_load = self._bpf_programs.add if self._bpf_programs else None
        self.tally = Tally(session.events[0].sample_type, self._with_build_ids, on_bpf_load)
        self._path = options.output
        self._cpu_files: dict[int, tuple[output.CpuFile, Compressor | None]] | None = None
        if options.directory:
            output.make_directory(self._path)
            self._features[Feature.DIR_FORMAT] = U64.pack(1)
            self._cpu_files = {}
        header = f"{self._path}/data" if options.directory else self._path
        self.output = pipe or output.FileOutput(header, session.events)
        # A reader hands on a round's samples at its end, so what describes them must come earlier.
        self._with_rounds = not (options.directory or options.tail_synthesis)
        if pipe:
            pipe.write(output.pipe_header(session.events, self._features))
        self._round_started = time.monotonic()
        self._round_has_records = False

    def write_synthesized(self, data: bytes) -> None:
        self._write(data)
        if self._with_build_ids:
            self.tally.add(data)

    @property
    def size(self) -> int:
        return self.output.size + sum(file.size for file, _ in (self._cpu_files or {}).values())

    def write_pass(self, by_cpu: dict[int, bytes], lost_samples: bytes = b"") -> None:
        """The records of one pass over all the rings. Only there may a round end."""
        data = b"".join([*by_cpu.values(), lost_samples])
        self.tally.add(data)
        if self._cpu_files is None:
            self._write(self.compressor.compress(data) if self.compressor else data)
        else:
            self._write(lost_samples)
            for cpu, own in by_cpu.items():
                if cpu not in self._cpu_files:
                    file = output.CpuFile(f"{self._path}/data.{len(self._cpu_files)}")
                    self._cpu_files[cpu] = (
                        file,
                        self.compressor and self.compressor.for_another_file(),
                    )
                file, compressor = self._cpu_files[cpu]
                file.write(compressor.compress(own) if compressor else own)
        if time.monotonic() - self._round_started >= _ROUND_SECONDS:
            self.finish_round()

    def finish_round(self) -> None:
        if self._round_has_records and self._with_rounds:
            self.output.write(records.FINISHED_ROUND)
            self._round_started = time.monotonic()
            self._round_has_records = False

    def close(self) -> None:
        if not isinstance(self.output, output.FileOutput):
            return
        for file, _ in (self._cpu_files or {}).values():
            file.close()
        tally = self.tally
        build_ids = [entry for kernel in self._kernels for entry in kernel.build_ids()]
        build_ids += tally.build_ids()
        if self._with_build_ids and build_ids:
            self._features[Feature.BUILD_ID] = features.build_id_table(build_ids)
        if self._bpf_programs:
            self._features |= self._bpf_programs.features()
        if tally.samples:
            times = U64.pack(tally.first_time) + U64.pack(tally.last_time)
            self._features[Feature.SAMPLE_TIME] = times
        if self.compressor:
            self._features[Feature.COMPRESSED] = self.compressor.feature()
        self.output.finish(self._features)

    def _write(self, data: bytes) -> None:
        if data:
            self.output.write(data)
            self._round_has_records = True
