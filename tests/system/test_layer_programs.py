"""However a program comes by its kernels, its driver and its loader, hone gets at them."""

import os
import subprocess
from pathlib import Path

import pytest
from harness import BIN, KERNELS, SANITIZED, Hone
from test_layer import APP, under

PARTS = [*APP[:-1], Path(__file__).with_name("layer_parts.py")]


def capture(hone, *words, **variables):
    done, summary = under(hone, *words, command="capture", env=hone.env | variables)
    (entry,) = summary["jobs"]
    return done.stdout, hone.folder / entry["path"]


def tune_pinned(hone, path):
    hone.tune(path, *hone.configs([{"constant:d": True}]))


def served(hone, *words, **variables):
    done, summary = under(hone, "--detach", *words, env=hone.env | variables)
    return done.stdout, summary["divide"]["tuned_launches"]


def test_parts_are_tuned_as_one_program_and_served_on_a_sub_device(shared):
    output, path = capture(shared, *PARTS, "linked")
    assert output == "1386\n"
    tune_pinned(shared, path)
    assert served(shared, *PARTS, "linked") == (output, 1)
    assert served(shared, *PARTS, "sub_device", "linked") == (output, 1)


def test_a_computed_include_is_the_file_that_the_driver_opens(shared):
    output, path = capture(shared, *PARTS, "computed")
    assert output == "2\n"
    (shared.folder / "kinds/new.h").unlink()
    shared.run("check", path)


def test_a_forced_include_is_written_in(hone):
    """PoCL has no such option."""
    hone.env["OCL_ICD_VENDORS"] = str(next(Path("/usr/lib").glob("**/oclgrind/liboclgrind-rt-icd.so")))
    output, path = capture(hone, *PARTS, "forced")
    assert output == "3\n" and "#define EXTRA 3" in path.with_name("program.cl").read_text()
    assert "-include" not in path.read_text()


def test_a_shared_daemon_takes_no_driver_and_the_users_own_does(hone):
    service = Hone(hone.folder / "service")
    service.start()
    try:
        own = {"HONE_SOCKET": str(service.socket), "POCL_DEVICES": "basic"}
        hone.start()
        done, summary = under(hone, "--budget", 600, "--trials", 3, *PARTS, "plain", env=hone.env | own)
        assert "your own daemon is used" in done.stderr and "error" not in summary["jobs"][0]
        assert service.json("jobs")["jobs"] == [] and len(service.json("devices")["devices"]) == 1
        assert [device.get("borrowed") for device in hone.json("devices")["devices"]] == [None, True]
        assert served(hone, *PARTS, "plain", **own) == ("4\n", 1)
        # A borrowed device is never the default.
        assert len(hone.json("check", hone.job())["results"]) == 1
    finally:
        service.close()


def test_a_loader_that_ignores_layers_is_replaced_or_named(hone):
    """The stand-in is the system's loader, with another name for the variable."""
    real = Path(subprocess.check_output(["cc", "-print-file-name=libOpenCL.so.1"], text=True).strip())
    folder = hone.write("cuda/libOpenCL.so.1", real.read_bytes().replace(b"OPENCL_LAYERS", b"OPENCL_IGNORE")).parent
    program = [BIN / "plain-matmul", KERNELS / "matmul.cl", 16]
    assert under(hone, "--detach", *program, env=hone.env | {"LD_LIBRARY_PATH": str(folder)})[1]["layer_loaded"]
    done, summary = under(hone, "--detach", "env", f"LD_LIBRARY_PATH={folder}", *program)
    assert not summary["layer_loaded"]
    loader = done.stderr.split("LD_PRELOAD=")[1].split()[0]
    if not SANITIZED:
        assert under(
            hone, "--detach", "env", f"LD_LIBRARY_PATH={folder}", *program, env=hone.env | {"LD_PRELOAD": loader}
        )[1]["layer_loaded"]


def test_a_relative_folder_survives_a_change_of_folder(hone):
    script = 'cd /; echo "$HONE_DIR"'
    assert hone.run("run", "sh", "-c", script, env=hone.env | {"HONE_DIR": "home"}).stdout == f"{hone.home}\n"


def test_a_cache_that_was_filled_without_hone_is_left_alone(hone):
    hone.env["XDG_CACHE_HOME"] = str(hone.folder / "cache")
    tell = ["sh", "-c", 'echo "$OPENCV_OPENCL_CACHE_DIR|$XDG_CACHE_HOME"']
    assert hone.run("run", *tell).stdout == f"|{hone.folder}/cache\n"
    files = [
        hone.write(f"cache/{name}", "old") for name in ("opencv/4.6/opencl_cache/a/b.bin", "hashcat/kernels/a.kernel")
    ]
    assert hone.run("run", *tell).stdout == f"{hone.home}/caches/opencv/|{hone.folder}/cache\n"
    assert [file.read_text() for file in files] == ["old", "old"]

    hone.run("run", "--detach", *APP, "save_binary")
    for note in (hone.home / "programs").iterdir():
        note.unlink()
    os.link(hone.folder / "mark.bin", hone.folder / "cache/hashcat/kernels/mark.kernel")
    assert f"clear {hone.folder}/cache/hashcat/kernels," in under(hone, *APP, "load_binary")[1]["mark"]["reason"]


@pytest.mark.skipif(SANITIZED, reason="it was not built with the sanitizer's runtime")
def test_a_source_that_lies_beside_its_binary_is_found_and_noted(hone):
    hone.env["XDG_CACHE_HOME"] = str(hone.folder / "cache")
    debian = ["/usr/bin/python3", PARTS[-1], "plain"]
    subprocess.run(debian, env=hone.env, check=True)
    (binary,) = (hone.folder / "cache").glob("pyopencl/*/*/binary")
    before = binary.read_bytes()
    tune_pinned(hone, capture(hone, *debian)[1])
    binary.with_name("source.cl").unlink()
    assert served(hone, *debian) == ("4\n", 1) and binary.read_bytes() == before
