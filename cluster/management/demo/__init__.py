"""A made-up cluster with work that comes and goes, for `treadle serve --demo`."""
