"""Snapshot, scheduler, commit."""
