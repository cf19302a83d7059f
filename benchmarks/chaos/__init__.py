"""Faults thrown at a real installation on loopback, while clients use it. docs/operations.md has the method."""
