"""What a body leads to: links, sitemaps and feeds."""
