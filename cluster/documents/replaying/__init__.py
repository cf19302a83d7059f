"""Recorded work again, on the cluster as it is and with a change."""
