"""What a captured kernel's structure forbids is never tried, though the captured data would let it pass."""

import json
from pathlib import Path

import pytest
from test_layer import APP, under

pytestmark = pytest.mark.portable

HAZARDS = [*APP[:-1], Path(__file__).with_name("layer_hazards.py")]


def capture(hone, scene):
    """The program's own output, its job's path, the names of that job's knobs, and the notes on them."""
    done, summary = under(hone, *HAZARDS, scene, command="capture")
    path = hone.folder / summary["jobs"][0]["path"]
    (checked,) = hone.json("check", path)["results"]
    return done.stdout, path, [knob["name"] for knob in checked["knobs"]], " ".join(checked["notes"])


def serve(hone, scene, path, config):
    """Tunes that one config. Gives its result, and what the program then prints."""
    result = hone.tune(path, *hone.configs([config]))
    done, summary = under(hone, *HAZARDS, scene)
    assert (summary["k"]["tuned_launches"], summary["k"]["bits"], summary["jobs"]) == (2, "identical", [])
    return result, done.stdout


def group_knobs(knobs):
    return [name for name in knobs if name.startswith(("local[", "HONE_LOCAL_"))]


def test_a_buffer_that_a_barrier_publishes_gets_no_restrict(shared):
    wanted, path, knobs, notes = capture(shared, "barrier")
    assert "level" in notes and "barrier" in notes
    config = {name: True for name in knobs if name.startswith(("constant:", "restrict:"))}
    result, got = serve(shared, "barrier", path, config)
    assert got == wanted and not any("level" in assumption.get("args", []) for assumption in result["assumptions"])


@pytest.mark.parametrize("scene", ["group_given", "group_open"])
def test_a_group_size_that_the_kernel_sees_stays(shared, scene):
    _, path, knobs, _ = capture(shared, scene)
    assert "constant:n" in knobs and not group_knobs(knobs) and "parameters" not in json.loads(path.read_text())


@pytest.mark.parametrize(("scene", "knob"), [("neighbour_given", "HONE_LOCAL_X"), ("neighbour_open", "local[0]")])
def test_a_neighbour_that_sees_its_group_takes_nothing_away(shared, scene, knob):
    wanted, path, knobs, _ = capture(shared, scene)
    assert group_knobs(knobs) == [knob]
    assert serve(shared, scene, path, {"constant:n": True, knob: 32})[1] == wanted


@pytest.mark.pocl("not every driver has program-scope variables")
def test_a_kernel_with_a_program_scope_variable_is_never_tuned(shared):
    for _ in range(2):
        done, summary = under(shared, *HAZARDS, "variable")
        assert [line.split()[0] for line in done.stdout.splitlines()] == ["3", "6"]
        assert summary["jobs"] == [] and "global variables" in summary["k"]["reason"]
        assert "total" in summary["k"]["reason"] and summary["k"]["reason"] in done.stderr


def test_constants_that_would_round_differently_need_a_tolerance(shared):
    knobs = capture(shared, "rounding")[2]
    assert "constant:n" in knobs and "constant:a" not in knobs and "constant:b" not in knobs
    (entry,) = under(shared, "--tolerance", "1e-3", *HAZARDS, "rounding", command="capture")[1]["jobs"]
    assert json.loads((shared.folder / entry["path"]).read_text())["tolerance"] == {"relative": 1e-3}
    assert "constant:a" in [knob["name"] for knob in shared.json("check", entry["path"])["results"][0]["knobs"]]
