"""The command that does real work in each program. Each prints, or writes, the same every time."""

import base64
import ctypes
import hashlib
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

HERE = Path(__file__).resolve().parent
# Fixed before any was tuned.
OPENCV = [
    "gaussian",
    "bilateral",
    "median",
    "filter2d",
    "erode",
    "resize",
    "warp",
    "template",
    "reduce",
    "gemm",
    "nlmeans",
    "farneback",
]


class Missing(Exception):
    pass


@dataclass
class Setting:
    folder: Path
    gpu: bool
    small: bool

    @property
    def size(self) -> str:
        return "small" if self.small else "large"


@dataclass
class Work:
    command: list[object]
    variables: dict[str, str] = field(default_factory=dict)
    cwd: str | None = None
    writes_file: bool = False  # into out/


@cache
def python_with(modules: str, package: str) -> str:
    """Debian's goes first, since its pyopencl keeps binaries even on PoCL."""
    test = f"import importlib.util as u, sys; sys.exit(not all(map(u.find_spec, {modules.split()})))"
    for python in filter(shutil.which, ("/usr/bin/python3", sys.executable)):
        if subprocess.run([python, "-c", test]).returncode == 0:
            return python
    raise Missing(f"{sys.executable} -m pip install {package}")


def need_program(name: str, package: str) -> None:
    if not shutil.which(name):
        raise Missing(f"apt-get install {package}")


def opencv(operation: str, setting: Setting) -> Work:
    python = python_with("cv2 numpy", "opencv-python-headless")
    device = {} if setting.gpu else {"OPENCV_OPENCL_DEVICE": ":CPU:"}
    return Work([python, HERE / "foreign_opencv.py", operation, setting.size], device)


def python_library(name: str, modules: str, setting: Setting) -> Work:
    python = python_with(f"numpy {modules}", modules)
    return Work([python, HERE / "foreign_python.py", name, setting.size], {"DEV": "CL"})


def c_library(name: str, library: str, package: str, setting: Setting) -> Work:
    try:
        ctypes.CDLL(library)
    except OSError as error:
        raise Missing(f"apt-get install {package} ({error})") from None
    (setting.folder / "binaries").mkdir()
    caching = {"CLFFT_CACHE_PATH": f"{setting.folder}/binaries/"}
    return Work([sys.executable, HERE / "foreign_libraries.py", name, setting.size], caching)


def viennacl(setting: Setting) -> Work:
    need_program("g++", "g++")
    if not Path("/usr/include/viennacl").exists():
        raise Missing("apt-get install libviennacl-dev")
    program, flags = setting.folder / "viennacl", ["-w", "-DCL_TARGET_OPENCL_VERSION=120"]
    subprocess.run(["g++", *flags, HERE / "foreign_viennacl.cpp", "-o", program, "-lOpenCL"], check=True)
    (setting.folder / "binaries").mkdir()
    return Work([program, 256 if setting.small else 2048], {"VIENNACL_CACHE_PATH": f"{setting.folder}/binaries/"})


def ffmpeg(setting: Setting) -> Work:
    need_program("ffmpeg", "ffmpeg")
    picture = f"testsrc2=size={'320x240' if setting.small else '1920x1080'}:rate=10:duration=1"
    filters = "nlmeans_opencl=s=10:p=3:r=3,unsharp_opencl,avgblur_opencl=3,sobel_opencl"
    graph = f"{picture},format=yuv420p,hwupload,{filters},hwdownload,format=yuv420p"
    device = ["-init_hw_device", "opencl=cl:0.0", "-filter_hw_device", "cl"]
    return Work(["ffmpeg", "-nostdin", "-v", "error", *device, "-filter_complex", graph, "-f", "framemd5", "-"])


def darktable(setting: Setting) -> Work:
    need_program("darktable-cli", "darktable")
    import reading_darktable as raw

    raw.HEIGHT, raw.WIDTH = (480, 768) if setting.small else (4032, 6048)
    picture = setting.folder / "picture.dng"
    picture.write_bytes(raw.raw_picture(raw.BAYER))
    command = ["darktable-cli", picture, setting.folder / "out/picture.pfm", "--hq", "true", "--core"]
    command += ["--configdir", setting.folder / "config", *raw.device_options()]
    return Work(command, cwd=raw.KERNELS, writes_file=True)


def hashcat(setting: Setting) -> Work:
    """Finds a word of our own from its PBKDF2 hash."""
    need_program("hashcat", "hashcat")
    word, salt = ("386" if setting.small else "3868686").encode(), b"hone"
    key = hashlib.pbkdf2_hmac("sha1", word, salt, 2000, 16)
    line = ":".join(["sha1", "2000", *(base64.b64encode(part).decode() for part in (salt, key))])
    options = ["--quiet", "--force", "--potfile-disable", "--restore-disable", "--backend-ignore-cuda"]
    return Work(["hashcat", *options, "-m", 12000, "-a", 3, line, "?d" * len(word)])


PROGRAMS: dict[str, Callable[[Setting], Work]] = {
    **{f"opencv-{operation}": partial(opencv, operation) for operation in OPENCV},
    "pyopencl": partial(python_library, "pyopencl", "pyopencl"),
    "loopy": partial(python_library, "loopy", "loopy pyopencl"),
    "tinygrad": partial(python_library, "tinygrad", "tinygrad"),
    "clblast": partial(c_library, "clblast", "libclblast.so.1", "libclblast1"),
    "clfft": partial(c_library, "clfft", "libclFFT.so.2", "libclfft2"),
    "viennacl": viennacl,
    "ffmpeg": ffmpeg,
    "darktable": darktable,
    "hashcat": hashcat,
}
