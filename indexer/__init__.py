"""Pages in, postings out."""
