import re

from rest_framework.pagination import PageNumberPagination
from rest_framework.request import Request

from scheduler import InputError


class Paging(PageNumberPagination):
    page_size = 100
    page_size_query_param = "page_size"
    max_page_size = 1000
    invalid_page_message = "page: there is no such page; follow `next` from the first"

    def get_page_size(self, request: Request) -> int | None:
        if not re.fullmatch("([1-9][0-9]{0,17})?", request.query_params.get("page_size", "")):
            raise InputError("expected a whole number above 0", "page_size")
        return super().get_page_size(request)
