"""`refperf record`. To learn the format, read `output`, `records` and `synthesis`, in that order.

The package imports little, and only from the standard library: in an emulated machine every
import takes time that one can feel. That is why it has no argparse, dataclasses or pathlib.
"""
