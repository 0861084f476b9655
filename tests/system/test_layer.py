"""`hone run`, `hone capture` and the layer by itself."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from harness import BIN, BUILD, KERNELS, SANITIZED, Hone, until

pytestmark = pytest.mark.portable

LAYER = BUILD / "lib/libhone-layer.so"
APP = [sys.executable, Path(__file__).with_name("layer_app.py")]
if SANITIZED:
    runtime = subprocess.check_output(["cc", "-print-file-name=libasan.so"], text=True).strip()
    APP = ["env", f"LD_PRELOAD={runtime} libstdc++.so.6", "ASAN_OPTIONS=detect_leaks=0", *APP]


def under(hone, *words, command="run", **options):
    """What the program printed, and the summary with its kernels by name."""
    done = hone.run(command, "--summary", "summary.json", *words, **options)
    summary = json.loads((hone.folder / "summary.json").read_text())
    return done, summary | {row["kernel"]: row for row in summary["kernels"]}


def alone(hone, *scenes, layer=LAYER, **variables):
    """The application's lines, with nothing but OPENCL_LAYERS."""
    env = hone.env | ({"OPENCL_LAYERS": str(layer)} if layer else {}) | variables
    done = subprocess.run([*APP, *scenes], env=env, cwd=hone.folder, capture_output=True, text=True, timeout=200)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.splitlines()


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    """Its host, what `under` gave, and the environment of the daemon that it started."""
    with contextlib.closing(Hone(tmp_path_factory.mktemp("first"))) as host:
        done, summary = under(host, "--budget", 600, "--", *APP, "steps", env=host.env | {"OPENCL_LAYERS": str(LAYER)})
        return host, done, summary, Path(f"/proc/{host.json('status')['pid']}/environ").read_bytes()


@pytest.fixture
def tuned(hone, first_run):
    """A copy of what the first run left, with no daemon running."""
    shutil.copytree(first_run[0].home, hone.home, dirs_exist_ok=True, ignore=shutil.ignore_patterns("cache"))
    return hone


def test_the_first_run_captures_and_tunes(first_run):
    host, done, summary, environment = first_run
    assert done.stdout == ""
    assert "mark           3  100%     -  not yet: captured" in done.stderr
    (job,) = summary["jobs"]
    (result,) = job["results"]
    assert result["problem"] == {"global_x": 256, "local_x": 16, "factor": 3}
    assert sorted(assumption["kind"] for assumption in result["assumptions"]) == ["constant", "no_overlap"]
    assert not list((host.home / "runs").iterdir())
    assert b"OPENCL_LAYERS" not in environment and b"HONE_RUN" not in environment


@pytest.mark.cores
def test_the_second_run_is_served(tuned):
    done, summary = under(tuned, *APP, "steps", "threads")
    assert done.stdout.split() == ["variant"] * 43
    assert (summary["mark"]["launches"], summary["mark"]["tuned_launches"], summary["jobs"]) == (43, 43, [])
    assert summary["mark"]["speedup"] > 1 and "x  yes\n" in done.stderr
    assert summary["mark"]["bits"] == "identical" and "  identical  " in done.stderr


def test_the_layer_alone_serves_only_where_the_guard_holds(tuned):
    tuned.start()
    jobs = tuned.json("jobs")
    lines = alone(tuned, "guards", "edited", HONE_SOCKET=str(tuned.socket), HONE_DIR=str(tuned.folder / "nothing"))
    served = [lines[i - 1] for i, line in enumerate(lines) if line == "variant"]
    assert served == ["new step", "separate parts", "larger buffer", "other size", "other group", "as at first"]
    assert tuned.json("jobs") == jobs and not (tuned.folder / "nothing").exists()


@pytest.mark.pocl("another driver may never give a handle twice")
def test_a_handle_that_comes_again_is_taken_for_a_new_buffer(tuned):
    lines = alone(tuned, "reused_handles")
    assert [lines[i - 1] for i, line in enumerate(lines) if line == "variant"] == ["apart"] * 20
    assert "reused" in lines or SANITIZED


def test_a_result_is_not_served_under_other_driver_flags(tuned):
    assert alone(tuned, "steps", POCL_EXTRA_BUILD_FLAGS="-DOTHER") == []


def test_a_variant_whose_binary_is_damaged_is_built_from_its_source(tuned):
    tuned.sql("UPDATE variant SET checksum = ?", "0" * 32)
    assert alone(tuned, "steps") == ["variant"] * 3


@pytest.mark.pocl("the host's own loader may ignore layers")
def test_a_process_may_have_two_loaders(tuned):
    assert alone(tuned, "two_loaders") == ["variant"]


def test_objects_behave_as_before(tuned):
    done, summary = under(tuned, *APP, "objects")
    assert (summary["mark"]["launches"], summary["mark"]["tuned_launches"]) == (2, 2)
    assert [line for line in done.stdout.splitlines() if line != "variant"] == alone(tuned, "objects", layer=None)


@pytest.mark.pocl("NVIDIA's driver crashes after such a launch, without hone too")
def test_a_launch_on_another_contexts_queue_fails_as_before(tuned):
    assert alone(tuned, "wrong_queue") == ["variant", *alone(tuned, "wrong_queue", layer=None)] != ["variant"]


def test_a_binary_is_served_once_its_source_was_seen(tuned):
    assert under(tuned, *APP, "save_binary")[0].stdout == "variant\n"
    assert alone(tuned, "load_binary") == ["variant"]
    assert alone(tuned, "load_binary_with_options") == []
    done, summary = under(tuned, *APP, "load_binary", env=tuned.env | {"POCL_EXTRA_BUILD_FLAGS": "-DOTHER"})
    assert done.stdout == "" and "built with another POCL_EXTRA_BUILD_FLAGS" in summary["mark"]["reason"]
    shutil.rmtree(tuned.home / "programs")
    done, summary = under(tuned, *APP, "load_binary")
    assert done.stdout == "" and "loaded as a binary" in summary["mark"]["reason"]


def test_a_binary_that_two_options_gave_is_taken_for_the_one_that_it_is_built_with(tuned):
    tuned.fake(needless="-DUNUSED")
    for _ in range(2):
        under(tuned, "--no-tune", *APP, "save_binary_twice")
        assert under(tuned, "--no-tune", *APP, "load_binary")[0].stdout == "variant\n"
        assert under(tuned, "--no-tune", *APP, "load_second_binary")[1]["mark"]["reason"] == "not tuned yet"
    assert "other options" in under(tuned, "--no-tune", *APP, "load_binary_with_options")[1]["mark"]["reason"]


def test_a_scalar_that_differs_between_runs_is_not_steady(tuned):
    (job,) = under(tuned, "--trials", 1, *APP, "factor_4")[1]["jobs"]
    assert job["results"][0]["problem"] == {"global_x": 256, "local_x": 16}
    assert alone(tuned, "steps") == ["variant"] * 3


def test_it_serves_with_the_daemon_down_and_yields_to_one_that_is_stuck(tuned):
    pid = tuned.start().pid
    os.kill(pid, signal.SIGSTOP)
    try:
        assert alone(tuned, "steps") == []
    finally:
        os.kill(pid, signal.SIGCONT)
    tuned.run("stop")
    assert alone(tuned, "steps") == ["variant"] * 3
    assert not tuned.json("status")["running"]


def test_a_published_result_is_served(tuned):
    for result in tuned.json("list")["results"]:
        tuned.run("publish", result["id"])
    tuned.run("forget", "--all")
    assert alone(tuned, "steps") == ["variant"] * 3
    tuned.run("forget", "--all", "--published")
    assert alone(tuned, "steps") == []


def test_an_argument_is_captured_by_the_name_in_the_source(shared):
    """PoCL's compiler renames `step`, since a built-in function has that name."""
    (entry,) = under(shared, "--output", "named", *APP, "factor_4", command="capture")[1]["jobs"]
    job = json.loads((shared.folder / entry["path"]).read_text())
    assert [arg["name"] for arg in job["args"]] == ["a", "b", "factor", "step"]


def test_capture_writes_a_job_that_gives_the_programs_own_output(shared):
    (entry,) = under(shared, *APP, "kinds", command="capture")[1]["jobs"]
    path = shared.folder / entry["path"]
    job = json.loads(path.read_text())
    assert path == shared.folder / "captured/kinds/job.json" and path.parent.stat().st_mode & 0o777 == 0o700
    sizes = {"global_x": 8, "local_x": 4, "offset_x": 4, "arg_picture_x": 8, "arg_picture_y": 2}
    assert job["problem"] == sizes | {"arg_compute_units": 0.5}
    assert job["specialize"] == ["hidden", "out", "p", "compute_units", "v"]
    assert (job["captured"], job["tolerance"]) == (True, "exact")
    assert (job["options"], job["local"]) == ("-DBIAS=1000", ["local_x"])
    assert job["args"][-1] == {"name": "turn", "type": "int", "value": 1}
    assert [arg["name"] for arg in job["args"] if "expect" in arg] == ["out"]
    assert np.fromfile(path.parent / "out.bin", np.int32).tolist() == list(range(8))
    assert np.fromfile(path.parent / "hidden.bin", np.float32).tolist() == list(range(32))
    shutil.rmtree(shared.folder / "include")
    shared.run("check", path)


def test_an_edited_job_is_served_with_the_programs_group_size_as_its_baseline(shared):
    shared.write("jobs/divide/mine", "kept")
    (entry,) = under(shared, "--output", "jobs", *APP, "in_place", command="capture")[1]["jobs"]
    assert entry["path"] == "jobs/divide-2/job.json" and (shared.folder / "jobs/divide/mine").exists()
    job = json.loads((shared.folder / entry["path"]).read_text())
    assert job["specialize"] == ["z", "d"]
    assert (job["parameters"], job["local"]) == ({"HONE_LOCAL_X": [16, 8, 32, 64, 128, 256]}, ["HONE_LOCAL_X"])
    changes = {"unroll": False, "restructure": False, "specialize": ["d"], "parameters": {"HONE_LOCAL_X": [16, 32]}}
    shared.tune(shared.write(entry["path"], json.dumps(job | changes)))
    assert under(shared, *APP, "in_place")[1]["divide"]["tuned_launches"] == 1


def test_what_is_not_understood_passes_through_with_its_reason(hone):
    hone.fake(quick="*")
    summary = under(hone, "--max-capture", 1, *APP, "strange")[1]
    assert summary["jobs"] == []
    for kernel, reason in {
        "gated": "a user event was pending",
        "large": "2 MiB, which is more than --max-capture",
        "shared": "shared virtual memory",
        "unsure": "may mean empty.h or other/empty.h",
        "forced": "names files other than by -I",
        "linked": "linked with -cl-",
    }.items():
        assert reason in summary[kernel]["reason"]


def test_a_plain_c_program_can_leave_its_tuning_to_the_daemon(hone):
    words = [BIN / "plain-matmul", KERNELS / "matmul.cl", 16]
    done, summary = under(hone, "--detach", *words)
    assert done.stdout.split("sum")[1] == hone.run(*words[1:], program=words[0]).stdout.split("sum")[1]
    assert (summary["matmul"]["launches"], summary["matmul"]["share"]) == (9, 1)
    assert summary["jobs"] == [{"job": 1, "results": [], "detached": True, "kernel": "matmul"}]
    assert hone.json("jobs")["jobs"][0]["cause"] == "hone run"


@pytest.mark.pocl("it launches nothing")
def test_input_output_arguments_and_status_are_the_programs(hone):
    done = hone.run("run", "sh", "-c", 'cat; echo "$@"; exit 7', "sh", "--json", "--help", input="in\n", status=7)
    assert done.stdout == "in\n--json --help\n"
    assert "ignores layers" in done.stderr
    assert hone.json("run", "true") == {"kernels": [], "layer_loaded": False, "jobs": []}
    assert hone.run("run", "./missing", status=127).stderr == "hone: ./missing: No such file or directory\n"
    assert "usage" in hone.run("run", status=2).stderr
    for command, tolerance in ("run", "0"), ("run", "1"), ("run", "nan"), ("capture", "-1e-3"), ("capture", "1e-3x"):
        done = hone.run(command, "--tolerance", tolerance, "echo", "ran", status=2)
        assert done.stdout == "" and "is not a number above 0 and below 1" in done.stderr
    assert "--summary: " in hone.run("run", "--summary", "no/folder", "true", status=1).stderr
    hone.run("run", "sh", "-c", "kill -USR1 $$", status=-signal.SIGUSR1)
    unwritable = hone.env | {"HONE_DIR": str(hone.write("file", ""))}
    assert hone.run("run", "echo", "ran", env=unwritable).stdout == "ran\n"
    assert not hone.json("status")["running"]


@pytest.mark.pocl("it launches nothing")
def test_a_signal_reaches_the_program(hone):
    script = "trap 'exit 9' TERM; touch ready; while :; do sleep 0.05; done"
    with subprocess.Popen([BIN / "hone", "run", "sh", "-c", script], env=hone.env, cwd=hone.folder) as wrapper:
        until((hone.folder / "ready").exists)
        wrapper.terminate()
        assert wrapper.wait(60) == 9


@pytest.mark.pocl("it launches nothing")
def test_the_layer_exports_its_entry_points_and_needs_no_loader():
    symbols = [line.split()[-2:] for line in subprocess.check_output(["nm", "-D", LAYER], text=True).splitlines()]
    exported = {name for kind, name in symbols if kind not in "Uw"}
    assert exported == {"clGetLayerInfo", "clInitLayer", "clInitLayerWithProperties", "clDeinitLayer"}
    assert not [name for kind, name in symbols if kind == "U" and name[:2] == "cl" and name[2].isupper()]
