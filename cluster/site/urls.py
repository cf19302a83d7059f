from django.contrib import admin
from django.urls import include, path

urlpatterns = [
    path("admin/", admin.site.urls),
    path("api/v1/", include("cluster.api.agent_urls")),
    path("api/v1/", include("cluster.api.urls")),
    path("ws/v1/", include("cluster.yarn_api.urls")),
    path("", include("cluster.dashboard.urls")),
]
