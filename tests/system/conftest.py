import os
import shutil
import tempfile
from pathlib import Path

import drivers
import pytest
from harness import Hone


def pytest_addoption(parser):
    parser.addoption("--gpu", action="store_true", help="run the portable tests on the GPU")
    parser.addoption("--driver", type=os.path.abspath, metavar="ICD", help="run them on this .icd file's driver")


def pytest_configure(config):
    """Hides every driver but one. Some tests hang or crash a kernel on purpose, which is no thing to do to a GPU."""
    if hasattr(config, "workerinput"):
        return  # it has the environment of the process that started it
    icd = Path(config.option.driver or drivers.POCL)
    if config.option.gpu and not (icd := drivers.find_gpu()):
        raise pytest.UsageError("--gpu: no OpenCL driver here has a GPU; `hone devices` shows what there is")
    if not icd.is_file():
        raise pytest.UsageError(f"there is no {icd}")
    vendors = tempfile.TemporaryDirectory()
    config.add_cleanup(vendors.cleanup)
    os.chmod(vendors.name, 0o755)  # for the tests that act as other users
    shutil.copy(icd, vendors.name)
    os.environ["OCL_ICD_VENDORS"] = vendors.name
    os.environ.pop("OCL_ICD_FILENAMES", None)


def pytest_collection_modifyitems(config, items):
    if not (config.option.gpu or config.option.driver):
        return
    for item in items:
        if needs := item.get_closest_marker("pocl"):
            item.add_marker(pytest.mark.skip(needs.args[0]))
        elif not item.get_closest_marker("portable"):
            item.add_marker(pytest.mark.skip("not marked portable"))


def pytest_terminal_summary(terminalreporter):
    """Names each test that was skipped, or its file if none of that ran."""
    left_out = {}
    for report in terminalreporter.stats.get("skipped", []):
        file, _, name = report.nodeid.partition("::")
        reason = report.longrepr[2].removeprefix("Skipped: ")
        left_out.setdefault((Path(file).name, reason), set()).add(name.partition("[")[0])
    if left_out:
        terminalreporter.section("left out")
    ran = {Path(report.fspath).name for kind in ("passed", "failed") for report in terminalreporter.getreports(kind)}
    for (file, reason), names in sorted(left_out.items()):
        for name in [f"{file}::{name}" for name in sorted(names)] if file in ran else [file]:
            terminalreporter.line(f"{name}: {reason}")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Keeps a test to a core or two, or each of its jobs would start a builder for every core.

    On PoCL a builder's first build costs as much as five more, and a GPU's driver opens contexts one at a time."""
    cores = sorted(os.sched_getaffinity(0))
    if hasattr(item.config, "workerinput") and not item.get_closest_marker("cores"):
        worker = int(item.config.workerinput["workerid"].removeprefix("gw"))
        count = 2 if item.config.option.gpu else 1
        os.sched_setaffinity(0, {cores[(count * worker + i) % len(cores)] for i in range(count)})
    try:
        return (yield)
    finally:
        os.sched_setaffinity(0, cores)


@pytest.fixture(scope="session", autouse=True)
def warm_caches(tmp_path_factory):
    Hone.caches = tmp_path_factory.mktemp("caches")


@pytest.fixture
def hone(tmp_path, request):
    instance = Hone(tmp_path, cold=bool(request.node.get_closest_marker("cold")))
    yield instance
    instance.close()


@pytest.fixture(scope="module")
def shared(tmp_path_factory, request):
    """One daemon for a whole file, for tests that do not disturb one another."""
    instance = Hone(tmp_path_factory.mktemp("shared"), cold=bool(request.node.get_closest_marker("cold")))
    yield instance
    instance.close()
