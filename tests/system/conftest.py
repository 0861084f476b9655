import os
import shutil
import tempfile

import pytest
from harness import Hone


@pytest.fixture(scope="session", autouse=True)
def only_pocl():
    """Some tests hang or crash a kernel on purpose, which is no thing to do to a GPU."""
    with tempfile.TemporaryDirectory() as vendors:
        os.chmod(vendors, 0o755)  # for the tests that act as other users
        shutil.copy("/etc/OpenCL/vendors/pocl.icd", vendors)
        os.environ["OCL_ICD_VENDORS"] = vendors
        os.environ.pop("OCL_ICD_FILENAMES", None)
        yield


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
