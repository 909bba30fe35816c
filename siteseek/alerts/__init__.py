"""Delivering alerts about new and changed pages, and about problems with a crawl."""
