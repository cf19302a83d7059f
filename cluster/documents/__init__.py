"""Apply, export, preview and simulate a cluster document, or replay recorded work with one."""
