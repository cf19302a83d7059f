"""Nodes and labels: which belong together, how full they are, and until when."""
