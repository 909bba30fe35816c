"""Maintenance: checking, repairing, backing up and compacting the database, and removing pages or sites from it."""
