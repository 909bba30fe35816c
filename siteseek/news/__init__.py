"""Deciding which changes are news. Each gets one verdict, which alerts, `changes` and the digest all read."""
