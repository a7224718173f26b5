"""Call chains whose user part the kernel wrote later, in a CALLCHAIN_DEFERRED record."""

import sqlite3
import struct

from refperf.abi import Context
from refperf.bulk.arrays import Pieces
from refperf.bulk.samples import Samples
from refperf.reader import Fields


class DeferredChains:
    """The user parts by cookie, in a temporary database: there may be one for every sample."""

    def __init__(self, prefix: str, as_user: bool = False) -> None:
        """With `as_user`, a user part that is found gets the marker of one that never was late."""
        self._prefix = prefix
        self._marker = struct.pack(f"{prefix}Q", Context.USER_DEFERRED)
        self._found = struct.pack(f"{prefix}Q", Context.USER) if as_user else self._marker
        self._database = sqlite3.connect("")
        self._database.execute("CREATE TABLE chains (cookie, tid, ips, PRIMARY KEY (cookie, tid))")

    def add(self, record: Fields) -> None:
        cookie = struct.pack(f"{self._prefix}Q", record["cookie"])
        ips = struct.pack(f"{self._prefix}{record['nr']}Q", *record["ips"])
        tid = record.get("sample_id", {}).get("tid", 0)
        self._database.execute("INSERT OR IGNORE INTO chains VALUES (?, ?, ?)", (cookie, tid, ips))

    def completed(self, samples: Samples) -> Pieces:
        """The call chains, with the user part in place of the cookie that stands for it."""
        data, starts, sizes = samples.callchain
        tids = samples.word("tid")
        chains = []
        for start, size, tid in zip(starts.tolist(), sizes.tolist(), tids.tolist(), strict=True):
            chain = data[start : start + size].tobytes()
            if chain[-16:-8] == self._marker:
                query = "SELECT ips FROM chains WHERE cookie = ? AND tid IN (?, 0)"
                if found := self._database.execute(query, (chain[-8:], tid)).fetchone():
                    chain = chain[:-16] + self._found + found[0]
            chains.append(chain)
        return Pieces.of(chains)

    def close(self) -> None:
        self._database.close()
