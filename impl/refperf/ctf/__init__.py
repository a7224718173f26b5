"""`refperf data convert`: perf.data to CTF 1.8.

`intake` picks the records that become events and `sorter` puts them in time order on disk. Then
`samples` turns each batch into columns, which `streams` lays out as packets. No step holds more
than a few batches, and none runs Python code once for each sample.
"""
