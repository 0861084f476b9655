"""The OpenCL drivers that tests run on. Each is named by what OCL_ICD_VENDORS takes: an .icd file or a folder."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from harness import BIN

SYSTEM = Path("/etc/OpenCL/vendors")
POCL = SYSTEM / "pocl.icd"


def devices_of(icd):
    with tempfile.TemporaryDirectory() as home:
        env = {name: value for name, value in os.environ.items() if not name.startswith(("HONE_", "OCL_ICD_"))}
        env |= {"HONE_DIR": home, "OCL_ICD_VENDORS": str(icd)}
        done = subprocess.run([BIN / "hone", "devices", "--json"], env=env, stdout=subprocess.PIPE)
    return json.loads(done.stdout).get("devices", [])


def find_gpu():
    """The first driver whose first device is a GPU, or None."""
    place = Path(os.environ.get("OCL_ICD_VENDORS", SYSTEM))
    for icd in sorted(place.glob("*.icd")) if place.is_dir() else [place]:
        if [device["type"] for device in devices_of(icd)[:1]] == ["gpu"]:
            return icd
    return None
