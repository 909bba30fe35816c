"""The search page, the console and the JSON API."""
