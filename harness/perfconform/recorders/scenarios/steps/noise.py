"""The step that makes records which do not compress."""

from collections.abc import Iterator

from perfconform.common.yamlfile import Fields, Value
from perfconform.perfdata import RecordType
from perfconform.recorders.scenarios.script import Script
from perfconform.recorders.scenarios.steps.base import Step


class Noise(Step, verb="noise", keys="maps"):
    """It maps files whose paths are long and as good as random. Each compresses to 3 KB."""

    records = (RecordType.MMAP2,)
    weight = 0.1
    maps: int

    @classmethod
    def read(cls, script: Script, role: Value, fields: Fields) -> Iterator[Step]:
        script.require_host(role, "map a file")
        yield cls(script.acting(role), fields["maps"].integer(1, 256))
