"""The SQLite file that the stages share."""
