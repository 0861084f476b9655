"""The reader in the daemon: what it learns from the driver, and what is tried without it."""

import pytest
from kernel_jobs import buffer, check, knobs_of, scalar, small_job, tune_trials

pytestmark = pytest.mark.cold

# The driver defines __OPENCL_VERSION__. Pasted together, the name escapes the question that hone puts to it.
PASTE = "#define JOIN(a, b) a##b\n#define DRIVERS_OWN JOIN(__OPENCL, _VERSION__)\n"
KERNEL = """kernel void k(global const int *x, global int *y, int n)
{
    int i = get_global_id(0);
    y[i] = x[i] + n;
%s
}
"""
JOB = small_job(
    buffer("x", "int", fill={"max": 99}), buffer("y", "int"), scalar("n", "n"), specialize=True, restructure=False
)


@pytest.mark.portable
def test_the_facts_are_of_the_branches_that_the_driver_takes(shared):
    source = KERNEL % "#if __OPENCL_VERSION__ >= 100 && !defined(NO_DRIVER_HAS_THIS)\nbarrier(2);\n#endif"
    result = check(shared, shared.job(source, JOB))
    assert list(knobs_of(result)) == ["constant:n", "restrict:buffers(x)"]
    assert result["notes"] == [
        "restrict is not tried on y: work-items may share it, and the kernel calls barrier at job.cl:6"
    ]


@pytest.mark.parametrize(
    "lines, reason",
    [
        ("y[i] += DRIVERS_OWN;", "Clang cannot read the kernel: job.cl:7: use of undeclared identifier"),
        ("#if !DRIVERS_OWN\n#pragma clang __debug crash\n#endif", "Clang gave up"),
        ("#if !DRIVERS_OWN\ny[i] = " + "!" * 200_000 + "n;\n#endif", "the reader, which may take"),
        ("#if DRIVERS_OWN\ny[i]++;\n#endif", "the kernel as hone understands it is not the driver's (y[0] is"),
    ],
    ids=["refused", "crashed", "killed", "misread"],
)
def test_without_facts_only_what_needs_none_is_tried(shared, lines, reason):
    result = check(shared, shared.job(PASTE + KERNEL % lines, JOB))
    assert list(knobs_of(result)) == ["constant:n"]
    assert reason in result["notes"][0]
    assert not list(shared.home.glob("cache/*/reading-*"))


def test_without_facts_a_program_scope_variable_still_forbids_every_change(shared):
    source = PASTE + "global int bias = 3;\n" + KERNEL % "y[i] += DRIVERS_OWN + bias;"
    result = check(shared, shared.job(source, JOB | {"options": "-cl-std=CL2.0"}))
    assert not knobs_of(result) and any("may share a program-scope variable" in note for note in result["notes"])


@pytest.mark.portable
def test_the_driver_is_given_only_what_the_kernel_reaches(shared):
    other = "kernel void other(global int *y)\n{\n#if DRIVERS_OWN\n    y[0] = this does not build;\n#endif\n}\n"
    assert "restrict:buffers" in knobs_of(check(shared, shared.job(PASTE + other + KERNEL % "", JOB)))


def test_the_whole_source_is_built_where_the_cut_one_misses_what_the_job_expects(shared):
    source = """#define COUNT JOIN(__COUN, TER__)
kernel void other(global int *y) { y[0] = COUNT; }
kernel void k(global int *y) { y[get_global_id(0)] = 7 + COUNT; }
"""
    job = shared.job(PASTE + source, small_job(buffer("y", "int", expect={"expr": "8"}), restructure=False))
    assert any(note.startswith("the whole source is built") for note in check(shared, job)["notes"])


def test_a_config_whose_macro_switches_a_barrier_on_is_not_served_with_restrict(shared):
    lines = """#if MEET
    barrier(CLK_GLOBAL_MEM_FENCE);
#endif
    int before = x[i];
    y[i]++;
    for (volatile int idle = MEET && __builtin_constant_p(x[i] - before) ? 0 : 30000; idle; idle--);"""
    job = shared.job(KERNEL % lines, JOB | {"parameters": {"MEET": [0, 1]}, "specialize": ["x", "y"]})
    result, trials = tune_trials(shared, job, "--strategy", "exhaustive")
    (detail,) = [detail for config, _, detail in trials if config == {"MEET": 1, "restrict:buffers": True}]
    assert detail.startswith("with these values of its macros, restrict is not tried on y")
    assert result["config"] != {"MEET": 1, "restrict:buffers": True}
