"""Which agents are there, and what they are to be told."""
