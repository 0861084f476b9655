"""Makes state.tar.xz: a database with its data files, a bundle and their jobs, all as hone 0.1 wrote them.

    git archive --prefix=old/ 34e9e4c | tar -x -C /tmp && (cd /tmp/old && ./dev build)
    HONE_BUILD=/tmp/old/build build/tools/venv/bin/python tests/system/released/make.py

Each kernel idles unless it has the changes that are pinned for it, so that they win whatever the noise.
"""

import sys
import tarfile
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))
from harness import Hone  # noqa: E402

KERNEL = """{head}
__kernel void {name}(__global uint *x, __global uint *y, int factor, int tell)
{{
    uint i = get_global_id(0), before = x[i];
    y[i] = 1;
    uint moved = x[i] - before;
    {middle}
    y[i] = tell ? 1000 * get_global_size(0) + get_local_size(0) : factor * before + moved;
    volatile int idle = 0;
    for (int k = 0; k < 2000 * (1 + {slow}); k++)
        idle += 1;
}}
"""
JOB = {
    "args": [
        {"name": "x", "type": "uint", "count": 256, "fill": {"max": 1000}},
        {"name": "y", "type": "uint", "count": 256},
        {"name": "factor", "type": "int", "value": 3},
        {"name": "tell", "type": "int", "value": 0},
    ],
    "global": [256],
    "unroll": False,
    "specialize": ["x", "y", "factor"],
}
UNSPECIALIZED = "8 * !__builtin_constant_p(factor) + 8 * !__builtin_constant_p(moved)"
SPECIALIZED = {"constant:factor": True, "restrict:buffers": True}
BARRIER, VARIABLE = "barrier(CLK_GLOBAL_MEM_FENCE);", "__global int bias;"
# Name, text before the kernel, text in its middle, what slows it, the job's other keys, the winner.
CASES = [
    ("safe", "", "", f"{UNSPECIALIZED} + 64 * (get_local_size(0) != 32)", {}, SPECIALIZED | {"local[0]": 32}),
    ("fenced", "", BARRIER, UNSPECIALIZED, {"local": [16]}, SPECIALIZED),
    ("wordy", "/* It has no barrier. */", "", UNSPECIALIZED, {"local": [16]}, SPECIALIZED),
    ("stateful", VARIABLE, "moved += bias;", "8 * !__builtin_constant_p(factor)",
     {"local": [16], "options": "-cl-std=CL2.0"}, {"constant:factor": True}),
]  # fmt: skip

with tempfile.TemporaryDirectory() as folder:
    hone = Hone(folder)
    for name, head, middle, slow, keys, winner in CASES:
        source = KERNEL.format(name=name, head=head, middle=middle, slow=slow)
        job = hone.job(source, JOB | keys | {"kernel": name}, f"jobs/{name}")
        result = hone.tune(job, *hone.configs([winner]))
        assert result["config"].items() >= winner.items(), result
    assert len(hone.json("show", "safe")["results"][0]["variants"]) == 3
    hone.run("run", "--budget", 120, "--", sys.executable, HERE / "app.py")
    results = {result["kernel"]: result for result in hone.json("list")["results"]}
    assert results["scale"]["config"]["constant:factor"] and results["count"]["config"]["local[0]"] == 32, results
    hone.run("export", "--trials", "--output", "bundle")
    hone.run("publish", results["fenced"]["id"])
    hone.run("backup", "hone.db")
    hone.close()
    with tarfile.open(HERE / "state.tar.xz", "w:xz") as archive:
        for path, name in ("hone.db", "home/hone.db"), ("home/data", "home/data"), ("bundle",) * 2, ("jobs",) * 2:
            archive.add(hone.folder / path, name)
