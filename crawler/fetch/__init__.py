"""How a URL is fetched: the client, its guards, and the manners of each host."""
