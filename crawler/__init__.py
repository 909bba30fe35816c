"""URLs in, stored responses out."""
