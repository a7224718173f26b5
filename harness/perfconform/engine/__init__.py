"""The host's side of `--docker`: finding or starting an engine, and the containers in it."""
