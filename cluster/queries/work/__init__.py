"""Applications and their containers: what waits, how far they have got, and what they wrote."""
