import pytest
from harness import Hone


@pytest.fixture
def hone(tmp_path):
    instance = Hone(tmp_path)
    yield instance
    instance.close()


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """One daemon for a whole file, for tests that do not disturb one another."""
    instance = Hone(tmp_path_factory.mktemp("shared"))
    yield instance
    instance.close()
