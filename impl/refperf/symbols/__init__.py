"""From a sampled address to an object and a symbol, whichever mount namespace the task is in."""
