"""Readers for the files of Apache Hadoop YARN, and for a running ResourceManager."""
