"""The fixtures that `perfconform readers` gives to a reader, and their descriptions."""
