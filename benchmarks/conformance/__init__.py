"""Compares Treadle with a real Apache Hadoop cluster. Run it with `python -m benchmarks.conformance`."""
