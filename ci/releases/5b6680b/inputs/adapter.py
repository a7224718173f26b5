import json
import sys

from perfconform import perfdata  # Your reader goes here.

FIELDS = {"SAMPLE": ["ip", "pid", "tid", "time", "callchain"], "COMM": ["pid", "tid", "comm"]}


def lines(path):
    with perfdata.open(path) as recording:
        for part in [*recording.features.values(), *recording.records()]:
            if part.damage:
                raise part.damage
        for record in recording.records():
            if record.name in FIELDS:
                yield {"kind": record.name, **record.fields}


def text(value):
    return value.decode(errors="replace")


if sys.argv[1] == "--describe":
    print(json.dumps({"format": 1, "name": "example", "version": "1.0", "fields": FIELDS}))
else:
    try:
        for line in lines(sys.argv[1]):
            print(json.dumps(line, default=text))
    except perfdata.FormatError as error:
        sys.exit(f"rejected: {error}")
