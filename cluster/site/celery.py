"""The Celery application. Its tasks are in `cluster.tasks`."""

import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "cluster.site.settings")
# Celery puts these before its settings, and here they can only be another application's.
for _name in [name for name in os.environ if name.startswith("CELERY_")]:
    del os.environ[_name]
os.environ["CELERY_SKIP_CHECKS"] = "1"  # they load every page, of which a worker needs none

app = Celery("treadle", include=["cluster.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")
app.set_default()
