"""`pytest -p tests.database_only` keeps the tests that use the test database, for a run on a second back end."""


def pytest_collection_modifyitems(config, items):
    def uses_database(item):
        return item.get_closest_marker("django_db") or {"db", "transactional_db", "live_server"} & {
            *item.fixturenames
        }

    config.hook.pytest_deselected(items=[item for item in items if not uses_database(item)])
    items[:] = filter(uses_database, items)
