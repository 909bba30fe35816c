"""Typed text to a plan: which pages match, and which terms score."""
