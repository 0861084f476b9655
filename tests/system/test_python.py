"""The Python package, installed with pip, in processes of its own on pyopencl's wheel."""

import shutil
import subprocess
import sys
import textwrap

import pytest
from harness import BIN, BUILD, ROOT, SANITIZED, SPIN, spin_job

PRELUDE = f"""
import hone, numpy as np, pyopencl as cl, pytest, time
SPIN = {SPIN!r}
context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
device = context.devices[0]

def on_device(array):
    return cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=array)

def on_host(buffer, dtype):
    array = np.empty(buffer.size // np.dtype(dtype).itemsize, dtype)
    cl.enqueue_copy(queue, array, buffer)
    return array
"""


def pip_install(what, target):
    words = ["install", "--quiet", "--disable-pip-version-check", "--no-deps", "--no-compile", "--target"]
    subprocess.run([sys.executable, "-m", "pip", *words, target, what], check=True)
    return sorted(str(path.relative_to(target)) for path in target.rglob("*") if "-info" not in str(path))


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A copy, since pip builds in place."""
    folder = tmp_path_factory.mktemp("checkout")
    leftovers = shutil.ignore_patterns("build", "__pycache__", "*.egg-info")
    shutil.copytree(ROOT / "client/python", folder / "client/python", ignore=leftovers)
    shutil.copy(ROOT / "pyproject.toml", folder)
    for words in "init", "add .", "-c user.name=test -c user.email=test@example.com commit -m test":
        subprocess.run(["git", *words.split()], cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture(scope="module")
def site(checkout, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    assert "hone/py.typed" in pip_install(f"git+file://{checkout}#subdirectory=client/python", folder)
    return folder


@pytest.fixture
def python(shared, site):
    def run(script, prelude=PRELUDE, **changes):
        env = shared.env | {"PYTHONPATH": str(site), "PATH": f"{BIN}:{shared.env['PATH']}"} | changes
        if SANITIZED:
            env["LD_PRELOAD"] = subprocess.check_output(["cc", "-print-file-name=libasan.so"], text=True).strip()
            env["LD_PRELOAD"] += " libstdc++.so.6"
            env["ASAN_OPTIONS"] = "detect_leaks=0"
        words = [sys.executable, "-c", prelude + textwrap.dedent(script)]
        done = subprocess.run(words, env=env, cwd=shared.folder, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr
        return done.stdout

    shared.run("resume")  # or the daemon would inherit that environment
    return run


def test_the_root_of_the_checkout_installs_the_same(checkout, site, tmp_path):
    (checkout / "build/lib").mkdir(parents=True)
    (checkout / "build/lib/libhone.so").touch()
    assert pip_install(checkout, tmp_path) == ["hone", *sorted(f"hone/{p.name}" for p in (site / "hone").glob("*.*"))]


def test_the_library_is_found_or_the_error_says_how(python, shared):
    script = f"""
        import hone
        try:
            hone.Job({str(shared.job())!r})
        except hone.LibraryNotFound as error:
            print(error)
    """
    assert python(script, "") == ""
    assert python(script, "", PATH="/nonexistent", HONE_LIBRARY=str(BUILD / "lib/libhone.so")) == ""
    assert python(script, "", PATH="/nonexistent", LD_LIBRARY_PATH=str(BUILD / "lib")) == ""
    message = python(script, "", HONE_LIBRARY="/nonexistent/libhone.so")
    assert "/nonexistent/libhone.so" in message and "set HONE_LIBRARY" in message


def test_arrays_are_tuned_with_and_the_kernel_is_guarded(python):
    python('''
        source = """
        __kernel void gather(__global const int *at, __global const float *x, __global float *y,
                             __local float *tile, int n, float scale)
        {
            int i = get_global_id(0);
            volatile int idle = 0;
            for (int k = 0; k < (__builtin_constant_p(scale) ? 100 : 5000); k++)
                idle += 1;
            tile[get_local_id(0)] = x[at[i]];
            y[i] = scale * tile[get_local_id(0)] + n;
        }"""
        n = 256
        at, x = np.arange(n, dtype=np.int32)[::-1], np.arange(n, dtype=np.float32)

        def job_for(at, expect):
            # The daemon holds the baseline's output against `expect`, which shows what it was given.
            y = {"type": "float", "count": "n", "expect": {"expr": expect}}
            args = {"at": at, "x": x.astype(">f4"), "y": y, "tile": {"type": "float", "local": 16},
                    "n": np.int32(n), "scale": np.float32(2)}
            return hone.Job.from_source(source, "gather", args, [n], [16], unroll=False, specialize=["scale"])

        job = job_for(at, "2 * (n - 1 - i) + n")
        kernel = job.kernel(context, timeout=60)
        assert kernel.config.match == "none"
        seen = []
        (result,) = job.tune(device, progress=seen.append, seconds=200)
        assert result["config"] == {"constant:scale": True}
        assert result["problem"] == {"at_count": n, "x_count": n, "n": n, "global_x": n}
        assert any(" trial" in str(each) for each in seen) and str(seen[-1]) == "done"
        assert job_for(at.copy(), "0").lookup(device, timeout=60).match == "exact"
        assert kernel.refresh() and not kernel.refresh()

        def launch(scale, tile=None, **options):
            y = on_device(np.zeros_like(x))
            inputs = on_device(at.copy()), on_device(x)
            kernel(queue, *inputs, y, tile, np.int32(n), np.float32(scale), **options).wait()
            assert (on_host(y, np.float32) == scale * x[at] + n).all()
            return kernel.last_launch

        assert launch(2) == ("tuned", "")
        assert launch(3) == ("baseline", "a scalar is not the constant that was compiled in")
        marker = cl.enqueue_marker(queue)
        assert launch(2, cl.LocalMemory(64), global_size=[n], local_size=[16], wait_for=[marker]).variant == "tuned"
        assert launch(2, global_size=[n], local_size=[8]).variant == "tuned"

        with pytest.raises(hone.Error, match="expect"):
            job_for(at[::-1], "2 * (n - 1 - i) + n").tune()
        with pytest.raises(TypeError, match="6 arguments before"):
            kernel(queue)
        with pytest.raises(TypeError, match="numpy.int32"):
            kernel(queue, None, None, None, None, n, 2.0)
        with pytest.raises(hone.Error, match="n has 4 bytes, not 8"):
            kernel(queue, None, None, None, None, np.int64(n), np.float32(2))
    ''')


def test_an_image_of_another_size_gets_the_baseline(python):
    python("""
        source = SPIN.replace("__global const float *x", "read_only image2d_t x")
        source = source.replace("x[i]", "read_imagef(x, (int2)(i, 0)).x")
        x = np.arange(64, dtype=np.float32)
        args = {"x": {"type": "float", "image": [64, 1]}, "y": x, "n": np.int32(64)}
        job = hone.Job.from_source(source, "spin", args, ["n"], [16], parameters={"WORK": [400, 1]},
                                   unroll=False, specialize=False)
        job.tune(device, seconds=200)
        kernel = job.kernel(context, timeout=60)

        def launch(pixels):
            y = on_device(x)
            kernel(queue, cl.image_from_array(context, pixels, 1), y, np.int32(64)).wait()
            assert (on_host(y, np.float32) == 2 * x + 64).all()
            return kernel.last_launch

        assert launch(np.array([x])) == ("tuned", "")
        assert launch(np.array([x, x])) == ("baseline", "an image's size is not the problem's")
    """)


def test_bad_jobs_and_cancelling(python, shared):
    python(f"""
        path = {str(shared.job(job=spin_job(), name="cancelled"))!r}
        with pytest.raises(hone.BadJob, match='has no "m"'):
            hone.Job(path, problem={{"m": 1}})
        with pytest.raises(hone.BadJob, match='no buffer or image "n"'):
            hone.Job(path, data={{"n": np.zeros(1)}}).tune()
        with pytest.raises(hone.Error, match="1024"):
            hone.Job(path, data={{"x": np.zeros(3, np.float32)}}).tune()
        with pytest.raises(hone.BadJob, match="globl"):
            hone.Job({{"globl": 1}})
        with pytest.raises(hone.Error, match="strategy"):
            hone.Job(path).tune(strategy="luck")
        with pytest.raises(TypeError, match="numpy.int32"):
            hone.Job.from_source(SPIN, "spin", {{"n": 1}}, [1])
        with pytest.raises(hone.Error, match="no job 999"):
            hone.Tuning(999).progress()

        def interrupt(_):
            raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            hone.Job(path, problem={{"n": np.int64(64)}}).tune("cpu", progress=interrupt)
    """)
    assert shared.json("jobs")["jobs"][-1]["state"] == "cancelled"


def test_a_miss_is_queued_with_its_arrays_though_the_script_ends(python, shared):
    shared.run("pause")
    python("""
        x = np.arange(64, dtype=np.float32)
        args = {"x": x, "y": x, "n": np.int32(64)}
        job = hone.Job.from_source(SPIN, "spin", args, ["n"], parameters={"WORK": range(1, 3)})
        config = job.kernel(context, tune_on_miss=True, timeout=60).config
        assert (config.match, config.parameters) == ("none", {"WORK": 1})
    """)
    job = shared.json("jobs")["jobs"][-1]
    assert (job["state"], job["cause"]) == ("queued", "first launch")
    assert shared.sql("SELECT count(*) FROM job, json_each(data) WHERE job.id = ?", job["id"]) == [(2,)]
    shared.run("cancel", job["id"])


def test_one_thread_looks_up_for_each_device_in_turn(python, shared):
    script = f"""
        job = hone.Job({str(shared.job())!r})
        one, other = device.platform.get_devices()
        for each in one, one, other, one:
            assert job.lookup(each).json["device"] == each.name
    """
    python(script, POCL_DEVICES="pthread basic")
