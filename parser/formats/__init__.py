"""Documents other than HTML. Each type has a module of its name with a function `read`."""
