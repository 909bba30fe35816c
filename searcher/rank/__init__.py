"""Which pages match a plan, and in what order."""
