"""The product's settings, in a data folder of their own."""

import atexit
import os
import shutil
import tempfile

os.environ["TREADLE_HOME"] = tempfile.mkdtemp(prefix="treadle-test-")
atexit.register(shutil.rmtree, os.environ["TREADLE_HOME"], ignore_errors=True)
os.environ.setdefault("TREADLE_TEST_FOLDER", os.environ["TREADLE_HOME"])  # the same for all workers of a run
os.environ["DATABASE_URL"] = os.environ.get("TREADLE_TEST_DATABASE_URL", "")
os.environ["REDIS_URL"] = ""

from cluster.site.settings import *  # noqa: E402, F403

WHITENOISE_AUTOREFRESH = True  # or every test client would first list all the static files
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
