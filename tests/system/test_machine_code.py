"""Where a driver's binary is PTX, the machine code that it made of that is served instead. fake_ptx.h has PoCL pose
as such a driver."""

import pytest
from harness import SPIN, spin_job
from library_probe import BASELINE, FALLBACK, MIX, MIX_JOB, TUNED, App, keep_three_variants

pytestmark = pytest.mark.cold

ELF, PTX = b"\x7fELF", b"//\n/"

# The code for one value of STEP is wrong with the other's launch sizes.
STRIDED = SPIN.replace("y[i] = 2 * x[i] + n;", "for (int k = i * STEP; k < (i + 1) * STEP; k++) y[k] = 2 * x[k] + n;")
STRIDED_JOB = spin_job(
    parameters={"STEP": [1, 2], "WORK": [400, 1]},
    constraints=["(STEP == 1) == (WORK == 400)"],
    **{"global": ["n // STEP"]},
)


def stored(hone):
    return [head for (head,) in hone.sql("SELECT substr(binary, 1, 4) FROM variant ORDER BY rank")]


def complaints(result):
    return [note for note in result["notes"] if "machine code" in note]


def test_every_variant_is_served_as_its_own_machine_code(hone):
    hone.fake(type="gpu", ptx="sound")
    assert not complaints(hone.tune(hone.job(MIX, MIX_JOB)))
    assert set(stored(hone)) == {ELF}
    assert hone.sql("SELECT count(DISTINCT binary), count(load_ms) FROM variant") == [(len(stored(hone)), 1)]

    keep_three_variants(hone)
    hone.sql("UPDATE variant SET source = 'this does not build' WHERE source IS NOT NULL")
    hone.fake(type="gpu", ptx="only")
    with App(hone) as app:
        app.job("job.json").create()
        assert [app.mix()[0], app.mix(steps=1)[0], app.mix(n=8)[0]] == [TUNED, FALLBACK, BASELINE]


@pytest.mark.parametrize(
    ("how", "binaries", "cause"),
    [
        ("uncached", [PTX, PTX], None),
        ("rival", [ELF, ELF], None),
        ("cut", [PTX, PTX], None),
        ("refused", [PTX, PTX], "CL_INVALID_BINARY"),
        ("wrong", [PTX, ELF], "y["),
    ],
)
def test_without_sound_machine_code_the_ptx_is_served(hone, how, binaries, cause):
    hone.fake(type="gpu", ptx=how)
    result = hone.tune(hone.job(STRIDED, STRIDED_JOB))
    assert result["config"] == {"STEP": 2, "WORK": 1}
    assert stored(hone) == binaries
    assert [cause in note for note in complaints(result)] == [True] * bool(cause)


def test_a_winner_that_fails_this_check_only_now_and_then_is_ruled_out(hone):
    hone.fake(type="gpu", ptx="flaky")
    result = hone.tune(hone.job(STRIDED, STRIDED_JOB))
    assert (result["config"], result["trials"]["wrong"]) == ({"STEP": 1, "WORK": 400}, 1)
    assert stored(hone) == [ELF]
    assert any("was then ruled out" in note for note in result["notes"]) and not complaints(result)
