"""The Docker target: finding or starting an engine, and the containers in it."""
