"""The configuration of YARN's Capacity and Fair Schedulers."""
