"""Work that writes: a run, its stages and its schedule."""
