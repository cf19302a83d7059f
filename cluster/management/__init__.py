"""The `treadle` commands."""
