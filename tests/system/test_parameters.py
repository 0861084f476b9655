"""Parameters and baselines through a real compiler, and several jobs at once."""

import json
import subprocess

from harness import SPIN, spin_job

TYPED = """#define FIXED 1
kernel void spin(global const float *x, global float *y, int n)
{
    int group = get_local_size(0);
    volatile INDEX idle = 0;
    for (int k = 0; k < TURNS; k++)
        idle += FIXED;
    y[get_global_id(0)] = x[get_global_id(0)] + (SIZE == n) + (group > 0);
}
"""


def test_macros_and_baselines_follow_the_problem(hone):
    job = spin_job(
        problem={"n": 24},
        parameters={"INDEX": "unsigned int", "WORK": [400, 1], "group": [16], "FIXED": 1},
        macros={"TURNS": "WORK * 1000", "SIZE": "n", "group": None},
        baseline={"group": {"expr": "n // 3"}},
        constraints=["n % group == 0"],
        local=["group"],
    )
    path = hone.job(TYPED, job)
    result = hone.tune(path)
    assert result["config"] == {"INDEX": "unsigned int", "WORK": 1, "group": 8, "FIXED": 1}
    assert any(note.startswith("job.cl:1 defines FIXED") for note in result["notes"])
    served = hone.json("lookup", path)
    assert served["match"] == "exact" and "-DTURNS=1000 -DSIZE=24" in served["options"]
    other = hone.json("lookup", path, "--problem", "n=27", status=None)
    assert other["match"] == "none" and "worked out for that problem" in other["reason"]


def test_a_baseline_moves_if_it_may_and_is_explained_if_not(hone):
    picky = f"#if WORK == 0\n#error none\n#endif\n{SPIN}"
    moves = hone.job(picky, spin_job(parameters={"WORK": [0, 1]}, any_baseline="WORK"), "moves")
    clashes = hone.job(SPIN, spin_job(parameters={"WORK": 1, "idle": 2}), "clashes")
    uneven = hone.job(SPIN, spin_job(parameters={"WORK": 1}, local=[24]), "uneven")
    done = hone.run("tune", "--json", clashes, uneven, moves, status=1)
    first, second, third = json.loads(done.stdout)["jobs"]
    assert "clashes.cl:4 has its own use for the name idle" in first["message"]
    assert "with WORK=1" in second["message"] and "24, which does not divide global[0], 256" in second["message"]
    assert third["results"][0]["config"] == {"WORK": 1} and "WORK=1 in place of 0" in done.stderr
    assert hone.json("lookup", moves)["match"] == "exact"


def test_the_diff_applies_to_a_file_as_its_author_wrote_it(hone):
    written = SPIN.strip().replace("int n) {", "int n) { // caf\xe9\f").replace("\n", "\r\n")
    hone.write("my kernel.json", json.dumps(spin_job(specialize=["n"], restructure=False, source="my kernel.cl")))
    path = hone.write("my kernel.cl", written.encode("latin-1"))
    hone.tune("my kernel.json", "--trials", 1)
    source = hone.json("show", "--source")["results"][0]["source"]
    hone.sql("UPDATE variant SET source = ?", source.replace("int n)", "int m)").replace("+ n;", "+ m;\n    ;"))
    diff = hone.run("show", "--diff", text=False).stdout
    subprocess.run(["patch", "-p0", "--fuzz=0", "--batch"], input=diff, cwd=hone.folder, check=True)
    assert path.read_bytes() == written.replace("int n)", "int m)").replace("+ n;", "+ m;\r\n    ;").encode("latin-1")
