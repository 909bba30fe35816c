"""Reading one database's index: its snapshot, postings and vocabulary."""
