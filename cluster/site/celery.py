"""The Celery application. Its one task is in `cluster.tasks`."""

import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "cluster.site.settings")

app = Celery("treadle", include=["cluster.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")
app.set_default()
