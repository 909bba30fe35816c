"""Shards on Ray. Nothing here is imported, and Ray is not needed, unless --shards is given."""
