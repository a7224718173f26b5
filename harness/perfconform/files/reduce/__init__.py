"""`reduce`: cutting a recording down to the least that still shows a fault.

Bytes are cut out of the file as it stands, and the sizes and offsets that span a cut follow it.
Reading the file and writing it again would mend the very damage that is to be kept.
"""
