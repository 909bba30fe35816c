"""`siteseek watch`: adding a page, a feed or a list to the config, and importing and exporting OPML."""
