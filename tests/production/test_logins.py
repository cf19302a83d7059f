from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db.models import F


@pytest.fixture
def attempt(client, make_user):
    make_user("ann", "operator")

    def post(password, times=1, **meta):
        for _ in range(times):
            client.cookies.clear()
            response = client.post("/accounts/login/", {"username": "ann", "password": password}, **meta)
        return response.status_code

    return post


def test_ten_failures_shut_out_even_the_right_password_for_a_while(attempt):
    assert attempt("wrong", 9) == 200
    assert attempt("wrong") == 429
    assert attempt("password") == 429
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=16))
    assert attempt("password") == 302


def test_the_page_says_how_long_a_lock_out_lasts(attempt, client, settings):
    settings.AXES_COOLOFF_TIME = timedelta(minutes=40)
    attempt("wrong", 10)
    assert (
        "Try again in 40 minutes."
        in client.post("/accounts/login/", {"username": "ann", "password": "x"}).text
    )


def test_attempts_during_a_lock_out_do_not_prolong_it(attempt):
    attempt("wrong", 10)
    for expected in (429, 302):
        AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=8))
        assert attempt("password") == expected


def test_a_success_clears_the_count(attempt):
    assert [attempt("wrong", 9), attempt("password"), attempt("wrong", 9)] == [200, 302, 200]


def test_failures_from_one_address_do_not_lock_the_user_out_elsewhere(attempt):
    assert attempt("wrong", 10, REMOTE_ADDR="127.0.0.2") == 429
    assert attempt("password") == 302


def test_without_a_proxy_a_forwarded_address_is_ignored(attempt):
    attempt("wrong", 10)
    assert attempt("password", HTTP_X_FORWARDED_FOR="127.0.0.9") == 429


def test_behind_a_proxy_only_its_own_entry_counts(attempt, settings):
    settings.TREADLE_PUBLIC_URL = "https://treadle.example.org"
    attempt("wrong", 10, HTTP_X_FORWARDED_FOR="127.0.0.8, 127.0.0.2")
    assert attempt("password", HTTP_X_FORWARDED_FOR="127.0.0.9, 127.0.0.2") == 429
    assert attempt("password", HTTP_X_FORWARDED_FOR="127.0.0.3") == 302
    assert attempt("password", HTTP_X_FORWARDED_FOR="not an address") == 302


def test_a_password_can_be_checked_without_a_request(client, make_user):
    make_user("ann")
    assert not client.login(username="ann", password="wrong")
    assert client.login(username="ann", password="password")


@pytest.mark.parametrize("password", ["short", "password123", "90817263540"])
def test_weak_passwords_are_refused(password):
    with pytest.raises(ValidationError):
        validate_password(password)
