"""An HTML page to its title, date and main text."""
