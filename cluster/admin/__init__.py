"""The Django admin. It edits the cluster through the operations, as every other way in does."""

from django.contrib import admin
from django.views.generic import RedirectView

from cluster.admin import accounts, inventory, work

__all__ = ["accounts", "inventory", "work"]

admin.site.site_header = admin.site.site_title = "Treadle admin"
admin.site.index_title = "Labels, nodes and accounts"
# The console's form leaves an audit event; the admin's own would not.
admin.site.password_change = RedirectView.as_view(pattern_name="password")  # type: ignore[method-assign, assignment]
