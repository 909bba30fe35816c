"""Telling the user of pages that newly match a query, and of runs that go wrong."""
