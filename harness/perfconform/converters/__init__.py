"""The suite for converters: what a trace should hold, and what babeltrace2 finds in it."""
