/* T1 files. */
#include "common/job/t1/t1.h"
#include "tests/unit/job_fixture.h"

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
        {"1, 2, 4", "*1 2 4"},
        {"([1] + [2]) + (3,)", "*1 2 3"},
        {"[a * b for a in [1, 3] for b in range(1, a + 1) if b != 2 if a]", "*1 3 9"},
        {"[2 * i for i in [i + 1 for i in range(2)]]", "*2 4"},
        {"[j for i in [[1, 2], [3]] for j in i]", "*1 2 3"},
        {"[a + b for a, b in [(1, 2), (3, 4)]]", "*3 7"},
        {"[i for i in range(1, 10000) if 9973 % i == 0]", "*1 9973"},
        {"[i for i in range(9) if i in range(0, 9, 4)]", "*0 4 8"},
        {"sorted(set([4, 1] + [4, 2]))", "*1 2 4"},
        {"tuple(reversed(range(3)))", "*2 1 0"},
        {"[sum(i for i in range(4)), len([5, 6]), max([1, 9])]", "*6 2 9"},
        {"[2**i for i in range(4)][::-1]", "*8 4 2 1"},
        {"list(range(9))[1:-1:3][1:] + range(99)[:2] + [5, 6][7:]", "*4 7 0 1"},
        {"range(5)[3:0:-2] + range(9)[99:-3:-1]", "*3 1 8 7"},
        {"[(1, 2), (2 * 2, 4)]", "*(1, 2) (4, 4)"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        AUTO_JOB *job = must(try_values(cases[i][0]));
        assert_string_equal(values_of(&job->parameters[0]), cases[i][1]);
    }
    static const char *const refused[][2] = {
        {"numpy.arange(3)",
         "t1.json: ConfigurationSpace.TuningParameters[0].Values: 'numpy.arange(3)' is not a list"},
        {"range(1, 2, 0)", "step other than 0"},
        {"[1, 2][::0]", "step other than 0"},
        {"range(10**9)", "more than 4096"},
        {"range(5000)", "more than 4096"},
        {"[a for a, b in [(1, 2, 3)]]", "an item for each"},
        {"[0 for a in range(999) for b in range(999) for c in range(999) if 0]", "take too long"},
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

TEST(a_default_counts_only_among_the_values)
{
    AUTO_JOB *job = must(try_t1("'TuningParameters': [{'Name': 'A', 'Values': '[8, 9]', 'Default': 1},"
                                "{'Name': 'B', 'Values': '[1, 2]', 'Default': 2}]",
                                ""));
    assert_string_equal(values_of(&job->parameters[0]), "*8 9");
    assert_contains(json_string_value(json_array_get(job->notes, 0)), "1 is not among the Values of A");
    assert_true(job->parameters[0].any_baseline && !job->parameters[1].any_baseline);
}

TEST(conditions_are_python)
{
    /* Each with the values of P for which it holds. */
    static const char *const cases[][2] = {
        {"P in range(2, ProblemSize[0], 2)", "246"},
        {"P not in [2 ** i for i in range(3)]", "356"},
        {"P in list(range(1, 3)) + [6] and P > 1", "26"},
        {"(P, P % 2) in [(i, 1) for i in range(4)]", "13"},
        {"all(n % P == 0 for n in [12, 18])", "1236"},
        {"any([P == 5, P == 1]) or P == max(P)", "156"},
        {"min(P, 2) == min([P, 9])", "12"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        AUTO(free) char *space = str_format("'TuningParameters': [{'Name': 'P', 'Values': 'range(1, 7)'}], "
                                            "'Conditions': {'Expression': '%s'}",
                                            cases[i][0]);
        AUTO_JOB *job = must(try_t1(space, "'ProblemSize': [64]"));
        AUTO_BUF valid = {0};
        struct scope *scope = baseline_of(job);
        for (int value = 1; value < 7; value++) {
            scope->slots[0] = value_int(value);
            if (scope_check(scope, job, &err))
                buf_printf(&valid, "%d", value);
        }
        assert_string_equal(buf_text(&valid), cases[i][1]);
    }
}

TEST(keys_that_may_matter_are_noted)
{
    static const char *const cases[][2] = {
        {"'GridDivx': ['P']", "GridDivx: unknown, and ignored; did you mean \"GridDivX\"?"},
        {"'GridDivX': ['P']", "GridDivX: there is no ProblemSize"},
        {"'ProblemSize': [100]",
         "X gives 64 work-items, where Kernel Tuner would cover ProblemSize with 100"},
        {"'LocalSize': {'X': '1', 'y': '4'}", "LocalSize.y: unknown"},
        {"'SharedMemory': 64", "MemoryType Local"},
        {"'Device': {'Name': 'A100'}", "--device"},
        {"'Arguments': [{'Type': 'int32', 'MemoryType': 'Scalar', 'FillType': 'Random', 'FillValue': 9}]",
         "is its FillValue"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        AUTO_JOB *job = must(try_kernel(cases[i][0]));
        assert_int_equal(json_array_size(job->notes), 1);
        assert_contains(json_string_value(json_array_get(job->notes, 0)), cases[i][1]);
    }
    AUTO_JOB *quiet = must(try_kernel("'SharedMemory': 0, 'Profiling': false, 'ProblemSize': [64]"));
    assert_int_equal(json_array_size(quiet->notes), 0);
}

TEST(kernel_tuners_macros_are_defined_where_the_source_uses_them)
{
    AUTO_JSON *file = object_of("'ConfigurationSpace': {" ONE_PARAMETER "}, 'KernelSpecification': {"
                                "'Language': 'opencl', 'KernelName': 'k', 'KernelFile': 'k.cl', "
                                "'CompilerOptions': ['-Dgrid_size_x_pad=2', '-Dblock_size_z=4'],"
                                "'ProblemSize': [100], 'GridDivX': 'P * 8',"
                                "'LocalSize': {'X': '8'}}");
    AUTO_JSON *contents = object_of("'k.cl': 'kernel_tuner grid_size_x block_size_y block_size_z'"),
              *notes = json_array();
    struct source_files files = {contents};
    AUTO_JSON *document = t1_translate(file, &files, notes, &err);
    AUTO_JOB *job = must(job_from_json("t1.json", document, &files, &err));
    AUTO(free) char *options = job_build_options(job, baseline_of(job));
    assert_string_equal(
        options,
        "-Dgrid_size_x_pad=2 -Dblock_size_z=4 -DP=2 -Dkernel_tuner=1 -Dgrid_size_x=7 -Dblock_size_y=1");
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
        {"'ProblemSize': 100, 'GridDivX': 'P * 5', 'LocalSize': {'X': '4'}",
         {1, .global = {40, 1, 1}, .local = {4, 1, 1}}},
        {"'ProblemSize': ['101 / P', 6], 'GridDivX': 5, 'GridDivY': ['P * 5 / 4'], 'GridDivZ': []",
         {2, .global = {10, 3, 1}, .local = {1, 1, 1}}},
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
    assert_true(job->relative_tolerance == 0.5 && job->absolute_tolerance == 0);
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
        {"'GlobalSize': {'X': 'ProblemSize[0]'}", "GlobalSize.X: there is no ProblemSize[0]"},
        {"'Arguments': [{'Name': 'y', 'Type': 'float', 'MemoryType': 'Vector', 'Size': 1}],"
         "'ReferenceArguments': [{'TargetName': 'y', 'FillType': 'Random'}]",
         "an expected output must be"},
    };
    assert_refused(try_kernel, cases, COUNT(cases));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_are_python),
        cmocka_unit_test(the_baseline_is_the_first_valid_config),
        cmocka_unit_test(a_default_counts_only_among_the_values),
        cmocka_unit_test(conditions_are_python),
        cmocka_unit_test(keys_that_may_matter_are_noted),
        cmocka_unit_test(kernel_tuners_macros_are_defined_where_the_source_uses_them),
        cmocka_unit_test(launch_sizes),
        cmocka_unit_test(arguments),
        cmocka_unit_test(what_hone_cannot_tune_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
