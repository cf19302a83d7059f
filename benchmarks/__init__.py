"""Treadle measured beside Apache Hadoop YARN, on the same seeded workloads."""
