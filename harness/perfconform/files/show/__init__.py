"""`show`: the parts of a recording, decoded for people and for programs."""
