"""Stored responses in, clean pages out."""
