"""A package, so that `conftest` still names that of tests/e2e."""
