"""Measuring and improving the ranking: judged queries, training and the query log."""
