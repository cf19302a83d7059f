from django.contrib import admin
from django.urls import include, path

from cluster.site import health

urlpatterns = [
    path("healthz", health.alive, name="healthz"),
    path("readyz", health.Readiness.as_view(), name="readyz"),
    path("metrics", health.Metrics.as_view(), name="metrics"),
    path("admin/", admin.site.urls),
    path("api/v1/", include("cluster.api.urls")),
    path("ws/v1/", include("cluster.yarn_api.urls")),
    path("", include("cluster.dashboard.urls")),
]
