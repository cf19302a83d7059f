#!/usr/bin/env python
"""`python manage.py CMD` is `treadle CMD`."""

from cluster.site.cli import main

if __name__ == "__main__":
    main()
