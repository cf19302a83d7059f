"""Apply, export, preview and simulate a cluster document."""
