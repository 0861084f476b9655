"""Tuning for energy, on PoCL with the counter of fake_nvml.c."""

import contextlib
import csv
import io
import json

import pytest
from browser import Browser
from harness import BUILD, SPIN, Hone, spin_job, until

# In groups of 16 the kernel does a fortieth of the work, at a thousand times the power.
SOURCE = SPIN.replace("WORK", "(get_local_size(0) == 16 ? 1 : 40)")
JOB = spin_job(parameters={"WG": [8, 16, 32]}, local=["WG"], constraints=["n % WG == 0"])
WATTS = {8: 5000, 16: 50000, 32: 50}


def plug_in(hone, **settings):
    hone.fake(**settings)
    library = hone.folder / "fake/libnvidia-ml.so.1"
    library.unlink(missing_ok=True)
    if settings.get("nvml") == "damaged":
        library.touch()
    else:
        library.symlink_to(BUILD / "lib/libfake-driver.so")


def by_objective(hone):
    results = hone.json("list")["results"]
    assert sorted(result["objective"] for result in results) == ["energy", "time"]
    return {result["objective"]: result for result in results}


@pytest.fixture(scope="module")
def tuned(shared):
    plug_in(shared, card="both", **{f"watts_{size}": watts for size, watts in WATTS.items()})
    job = shared.job(SOURCE, JOB)
    shared.summary = shared.run("tune", job, "--objective", "energy", "--budget", 600).stdout
    shared.missed = shared.json("lookup", job)
    shared.tune(job)
    return shared


@pytest.fixture(scope="module")
def lone(tmp_path_factory):
    """A daemon whose job has one config, which is then built once."""
    instance = Hone(tmp_path_factory.mktemp("lone"))
    instance.fake()
    instance.job(SOURCE, JOB | {"parameters": {"WG": [16]}, "objective": "energy"})
    yield instance
    instance.close()


def test_each_objective_keeps_its_own_result_and_a_lookup_gets_the_one_it_asks_for(tuned):
    assert (tuned.missed["match"], tuned.missed["reason"]) == ("none", "tuned only for energy, and not for time")
    results = by_objective(tuned)
    assert (results["time"]["config"], results["time"]["best_joules"]) == ({"WG": 16}, None)
    assert results["energy"]["config"] == {"WG": 32}
    assert results["energy"]["best_joules"] < results["energy"]["baseline_joules"]
    assert not results["energy"]["drop_in"]

    frugal = tuned.job(SOURCE, JOB | {"source": "job.cl", "objective": "energy"}, "frugal")
    for words, size in [
        (["job.json"], 16),
        (["job.json", "--objective=energy"], 32),
        ([frugal], 32),
        ([frugal, "--objective=time"], 16),
        ([frugal, "--problem", "n=512"], 32),
    ]:
        assert tuned.json("lookup", *words)["config"] == {"WG": size}, words


def test_joules_are_stored_and_shown_beside_times(tuned):
    rows = tuned.sql("SELECT config ->> 'WG', joules FROM trials WHERE objective = 'energy' ORDER BY joules")
    assert rows[0][0] == 32 and len(rows) == 3
    assert tuned.sql("SELECT DISTINCT joules FROM trials WHERE objective = 'time'") == [(None,)]
    table = csv.DictReader(io.StringIO(tuned.run("trials", "--csv").stdout))
    assert sorted(float(row["joules"]) for row in table if row["joules"]) == pytest.approx([row[1] for row in rows])
    shown = tuned.run("show", by_objective(tuned)["energy"]["id"]).stdout
    for text in (tuned.summary, shown):
        assert "J a launch, where the baseline takes" in text
    assert "spin (for energy)" in tuned.run("list").stdout


def test_the_report_plots_energy_against_time(tuned):
    results = by_objective(tuned)
    tuned.run("report")
    with contextlib.closing(Browser()) as browser:
        browser.open(tuned.folder / "hone-report.html")
        for objective, marks in [("energy", ["baseline", "fastest", "least energy"]), ("time", [])]:
            browser.evaluate(f"location.hash = {results[objective]['id']}; dispatchEvent(new Event('hashchange'))")
            assert browser.texts("#energy .halo") == marks
            assert not browser.evaluate("/NaN|undefined|Infinity/.test(document.querySelector('main').innerHTML)")
            if marks:
                assert browser.evaluate("document.querySelector('#energy .dots').getAttribute('d')").count("M") == 3
        assert not browser.seen("Runtime.exceptionThrown")


def test_both_results_survive_a_bundle_and_are_forgotten_one_by_one(tuned, hone):
    tuned.run("export", "--trials", "--output", hone.folder / "both.hone")
    assert hone.run("import", "both.hone").stdout.count("spin (for energy)") == 1
    for query in (
        "SELECT objective, config, baseline_ms, best_ms, baseline_joules, best_joules FROM results ORDER BY 1",
        "SELECT objective, config, ms, joules FROM trials ORDER BY 1, 2",
    ):
        assert hone.sql(query) == tuned.sql(query)
    assert not hone.sql("SELECT id FROM job WHERE state <> 'done'"), "the two are no rivals"

    hone.run("forget", by_objective(hone)["time"]["id"])
    assert hone.sql("SELECT objective FROM results UNION ALL SELECT objective FROM trials") == [("energy",)] * 4
    assert hone.json("lookup", tuned.folder / "job.json", "--objective=energy")["config"] == {"WG": 32}


def test_each_objective_is_published_and_withdrawn_on_its_own(tuned, hone):
    def served():
        found = [hone.json("lookup", tuned.folder / "job.json", "--objective", name) for name in ("time", "energy")]
        return [each.get("config") if each["match"] == "exact" else None for each in found]

    tuned.run("export", "--output", hone.folder / "both.hone")
    hone.run("import", "both.hone")
    own = by_objective(hone)
    for name in "energy", "time", "energy":
        hone.run("publish", own[name]["id"])
    hone.run("forget", "--all")
    published = by_objective(hone)
    assert published["energy"]["published"] and published["energy"]["best_joules"] == own["energy"]["best_joules"]
    assert served() == [{"WG": 16}, {"WG": 32}]
    hone.run("forget", "--published", published["energy"]["id"])
    assert served() == [{"WG": 16}, None]


def test_a_new_driver_has_each_objective_tuned_again_and_compared_in_its_own_terms(tuned, hone):
    plug_in(hone, card="both", driver="next", **{f"watts_{size}": watts for size, watts in WATTS.items()})
    tuned.run("export", "--output", hone.folder / "both.hone")
    hone.run("import", "both.hone")
    query = "SELECT objective, config ->> 'WG', best_joules > 0 FROM results WHERE driver = 'next' ORDER BY 1"
    assert until(lambda: len(rows := hone.sql(query)) == 2 and rows, 300) == [("energy", 32, 1), ("time", 16, None)]
    hone.run("stop")

    hone.sql("UPDATE result SET best_ms = 1, best_spread = 0")
    hone.sql("UPDATE result SET best_joules = iif(imported, 2, 3) WHERE objective = 'energy'")
    pairs = hone.json("compare", "--strict", status=1)["pairs"]
    assert {pair["objective"]: (pair["ratio"], pair["verdict"]) for pair in pairs} == {
        "time": (1, "same"),
        "energy": (1.5, "regression"),
    }
    (line,) = (line for line in hone.run("compare").stdout.splitlines() if "for energy" in line)
    assert line.count("J") == 4 and "+50.0%" in line


def test_t4_has_the_energy(tuned):
    tuned.run("export", by_objective(tuned)["energy"]["id"], "--format=t4", "--output=t4.json")
    rows = json.loads((tuned.folder / "t4.json").read_text())["results"]
    assert [row["objectives"] for row in rows] == [["energy"]] * 3
    found = [(item["value"],) for row in rows for item in row["measurements"] if item["unit"] == "J"]
    assert sorted(found) == tuned.sql("SELECT joules FROM trials WHERE objective = 'energy' ORDER BY 1")


@pytest.mark.parametrize(
    "settings",
    [{"card": "uuid", "period": 100}, {"card": "pci", "latency": 4}, {"card": "both", "nvml": "flaky"}],
    ids=["by UUID, with an H100's steps", "by address, with slow readings", "with failed readings"],
)
def test_the_power_is_read_from_the_counters_steps(lone, settings):
    plug_in(lone, watts=300, stretch=0, load=10, **settings)
    result = lone.tune("job.json", "--budget", 1)
    assert result["best_ms"] == pytest.approx(10)
    # The meter bounds its own error, however late its readings come.
    assert result["best_joules"] == pytest.approx(3, rel=0.05)


@pytest.mark.parametrize(
    "settings, cause",
    [
        ({}, "neither a UUID nor a PCI address"),
        ({"card": "both", "nvml": "damaged"}, "NVML, which comes with NVIDIA's driver, cannot be loaded"),
        ({"card": "both", "nvml": "unloaded"}, "nvmlInit_v2 failed: Driver Not Loaded (9)"),
        ({"card": "both", "nvml": "old"}, "nvmlDeviceGetTotalEnergyConsumption failed: Not Supported (3)"),
        ({"card": "both", "nvml": "stuck"}, "has not moved"),
        ({"card": "stranger"}, "NVML knows no card as GPU-616e6f74-6865-722d-6361-72642d303132 (Not Found) or 0000"),
    ],
)
def test_a_device_without_a_counter_is_refused(lone, settings, cause):
    plug_in(lone, **settings)
    message = lone.run("tune", "job.json", "--problem", "n=64", status=1).stderr
    assert "has no energy counter that hone can read" in message and cause in message
    assert not lone.sql("SELECT id FROM study WHERE problem ->> 'n' = 64")


def test_an_unknown_objective_is_refused(hone):
    assert '"power"' in hone.run("tune", hone.job(), "--objective", "power", status=2).stderr
    message = hone.run("tune", hone.job(job=spin_job(objective="enrgy")), status=2).stderr
    assert "job.json: objective" in message and '"energy"' in message
