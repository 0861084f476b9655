/* T1 files. */
#include "tests/unit/job_fixture.h"

#include <math.h>

#define ONE_PARAMETER "'TuningParameters': [{'Name': 'P', 'Type': 'int', 'Values': '[2, 4]'}]"

static struct job *try_t1(const char *space, const char *kernel_changes)
{
    AUTO_JSON *kernel = object_of("'Language': 'OpenCL', 'KernelName': 'matvec', 'KernelFile': 'matvec.cl',"
                                  "'GlobalSize': {'X': '64'}, 'LocalSize': {'X': '1'}, 'Stream': null");
    AUTO_JSON *changes = object_of(kernel_changes);
    AUTO_JSON *t1 =
        object_of("'General': {}, 'Budget': [{'Type': 'ConfigurationFraction', 'BudgetValue': 0.5},"
                  "{'Type': 'TuningDuration', 'BudgetValue': 5}]");
    json_object_update(kernel, changes);
    json_object_set(t1, "KernelSpecification", kernel);
    json_object_set_new(t1, "ConfigurationSpace", object_of(space));
    AUTO(free) char *text = json_compact(t1);
    return job_parse("t1.json", text, strlen(text), HONE_SOURCE_DIR "/kernels", &err);
}

static struct job *try_values(const char *python)
{
    AUTO(free) char *space = str_format("'TuningParameters': [{'Name': 'P', 'Values': '%s'}]", python);
    return try_t1(space, "");
}

static struct job *try_kernel(const char *changes)
{
    return try_t1(ONE_PARAMETER, changes);
}

TEST(values_are_python)
{
    static const char *const cases[][2] = {
        {" [1, 2 + 2, -3,] ", "*1 4 -3"},
        {"(0.5, 1)", "*0.5 1"},
        {"[True, False]", "*1 0"},
        {"[`a+b`, `for`]", "*a+b for"},
        {"range(3)", "*0 1 2"},
        {"[1] + list(range(8, 0, -4))", "*1 8 4"},
        {"[2**i for i in range(0, 4)]", "*1 2 4 8"},
        {"[min(i, 5) for i in [1] + [2, 9] if i != 2]", "*1 5"},
        {"list(32 * index for index in range(1, 3))", "*32 64"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        AUTO_JOB *job = must(try_values(cases[i][0]));
        assert_string_equal(values_of(&job->parameters[0]), cases[i][1]);
    }
    static const char *const refused[][2] = {
        {"numpy.arange(3)",
         "t1.json: ConfigurationSpace.TuningParameters[0].Values: 'numpy.arange(3)' is not a list"},
        {"range(1, 2, 0)", "step other than 0"},
        {"range(10**9)", "more than 4096"},
        {"[i for i in [1] for j in [2]]", "one 'for'"},
        {"[]", "has no values (in the job translated from T1)"},
    };
    assert_refused(try_values, refused, COUNT(refused));
}

TEST(the_baseline_is_the_first_valid_config)
{
    AUTO_JOB *job = must(try_t1("'TuningParameters': [{'Name': 'A', 'Values': '[1, 2, 4]', 'Default': [2]},"
                                "{'Name': 'B', 'Values': '[1, 3, 4, 8]'}],"
                                "'Conditions': [{'Parameters': [], 'Expression': 'B > A'}]",
                                "'LocalSize': {'X': 'B'}"));
    assert_string_equal(values_of(&job->parameters[0]), "1 *2 4");
    assert_string_equal(values_of(&job->parameters[1]), "1 3 *4 8");
    assert_true(job->budget_trials == 6 && job->budget_seconds == 5);
}

TEST(launch_sizes)
{
    static const struct {
        const char *changes;
        struct range range;
    } cases[] = {
        {"'GlobalSize': {'X': '64 // P', 'Y': '1', 'Z': 1}, 'LocalSize': {'X': 'P'}",
         {1, .global = {32, 1, 1}, .local = {2, 1, 1}}},
        {"'GlobalSizeType': 'CUDA', 'GlobalSize': {'X': '3 + 1', 'Y': '5'}, 'LocalSize': {'X': 'P + 1'}",
         {2, .global = {12, 5, 1}, .local = {3, 1, 1}}},
        {"'ProblemSize': [100, 9], 'GridDivX': ['P', '8'], 'LocalSize': {'X': '8', 'Y': 'P'}",
         {2, .global = {56, 10, 1}, .local = {8, 2, 1}}},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        AUTO_JOB *job = must(try_kernel(cases[i].changes));
        struct range range;
        assert_true(range_eval(job, baseline_of(job), &range, &err));
        assert_memory_equal(&range, &cases[i].range, sizeof range);
    }
}

TEST(arguments)
{
    AUTO_JOB *job = must(try_kernel(
        "'KernelFile': 'kernels/matvec.cl', 'CompilerOptions': ['-w', '-DX=1'], 'ProblemSize': [10], "
        "'Arguments': ["
        "{'Name': 'a', 'Type': 'float2', 'MemoryType': 'Vector', 'Size': 'ProblemSize[0]+max(P)-min( P )',"
        " 'FillType': 'Random', 'FillValue': 40},"
        "{'Type': 'int8', 'MemoryType': 'Vector', 'Size': 3, 'FillType': 'Generator', 'DataSource': 'i % 2'},"
        "{'Type': 'custom', 'TypeSize': 12, 'MemoryType': 'Vector', 'Size': 2, 'FillType': 'BinaryRaw',"
        " 'DataSource': 'x.bin'},"
        "{'Type': 'double', 'MemoryType': 'Local', 'Size': 'P'},"
        "{'Type': 'uint64', 'MemoryType': 'Scalar', 'FillValue': 7.0}],"
        "'ReferenceArguments': [{'Name': 'r', 'TargetName': 'a', 'FillType': 'Constant', 'FillValue': 1,"
        " 'ValidationMethod': 'SideBySideRelativeComparison', 'ValidationThreshold': 0.5}]"));
    static const size_t sizes[] = {96, 3, 24, 16, 8};
    assert_int_equal(job->arg_count, COUNT(sizes));
    for (size_t i = 0, size; i < COUNT(sizes); i++) {
        assert_true(arg_size(job, i, baseline_of(job), &size, &err));
        assert_int_equal(size, sizes[i]);
    }
    assert_string_equal(job->options, "-w -DX=1");
    assert_string_equal(expr_text(job->args[0].fill.max), "40");
    assert_true(job->args[0].expect.kind == FILL_CONSTANT && job->args[1].fill.kind == FILL_EXPR);
    assert_string_equal(job->args[2].fill.file, "x.bin");
    assert_true(job->args[3].kind == ARG_LOCAL && job->args[4].kind == ARG_VALUE);
    assert_true(job->relative_tolerance == 0.5 && isnan(job->absolute_tolerance));
    assert_false(job->parameters[0].visible);
}

TEST(what_hone_cannot_tune_is_refused)
{
    static const char *const cases[][2] = {
        {"'Language': 'CUDA'", "t1.json: KernelSpecification.Language: this T1 file is for CUDA"},
        {"'Arguments': [{'Type': 'float', 'MemoryType': 'Symbol'}]", "no symbols"},
        {"'Arguments': [{'Type': 'float', 'MemoryType': 'Vector'}]", "Arguments[0].Size: missing"},
        {"'Arguments': [{'Type': 'float', 'MemoryType': 'Vector', 'Size': 1, 'FillType': 'Script'}]",
         "use BinaryRaw"},
        {"'ReferenceArguments': [{'TargetName': 'y'}]", "unknown argument 'y'"},
    };
    assert_refused(try_kernel, cases, COUNT(cases));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_are_python),
        cmocka_unit_test(the_baseline_is_the_first_valid_config),
        cmocka_unit_test(launch_sizes),
        cmocka_unit_test(arguments),
        cmocka_unit_test(what_hone_cannot_tune_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
