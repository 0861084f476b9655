/* Reading a job's top level, and evaluating its launch. */
#include "common/base/file.h"
#include "common/base/rng.h"
#include "common/base/text.h"
#include "tests/unit/job_fixture.h"

#include <glob.h>
#include <math.h>

#define KERNELS HONE_SOURCE_DIR "/kernels"

TEST(defaults)
{
    AUTO_JOB *job = make_job("'$schema': 'job.schema.json'");
    AUTO(free) char *problems = json_compact(job->problems);
    assert_string_equal(problems, "[{}]");
    assert_string_equal(job->options, "");
    assert_true(job->budget_seconds == 60 && job->budget_trials == 0 && job->run_timeout == 0);
    assert_true(isnan(job->relative_tolerance) && isnan(job->absolute_tolerance));
    assert_true(job->unroll_count == 1 && job->unroll[0].automatic && !job->unroll[0].loop);
    struct range range;
    assert_true(range_eval(job, baseline_of(job), &range, &err));
    assert_memory_equal(&range, (&(struct range){1, .global = {64, 1, 1}}), sizeof range);
    assert_true(range_check(&range, limits, NULL));
}

TEST(parameter_values)
{
    static const char *const cases[][2] = {
        {"[4, 2, 4, 2.0, true]", "*4 2 1"},
        {"16", "*16"},
        {"['float4', '8', 8, 0.5]", "*float4 8 0.5"},
        {"[18446744073709551615]", "*18446744073709551615"},
        {"{'from': 1, 'to': 4}", "*1 2 3 4"},
        {"{'from': 8, 'to': 1, 'step': -3}", "*8 5 2"},
        {"{'from': 3, 'to': '2 ** 5', 'times': 2}", "*3 6 12 24"},
        {"{'from': -0.3, 'to': 0.3, 'step': 0.1}", "*-0.3 -0.2 -0.1 0.0 0.1 0.2 0.3"},
        {"{'from': 0.001, 'to': 1, 'times': 10}", "*0.001 0.01 0.1 1.0"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        AUTO(free) char *members = str_format("'parameters': {'P': %s}", cases[i][0]);
        AUTO_JOB *job = make_job(members);
        assert_string_equal(values_of(&job->parameters[0]), cases[i][1]);
    }
}

TEST(options_and_baselines)
{
    AUTO_JOB *job =
        make_job("'parameters': {'A': [1, 2], 'B': [1, 2], 'C': [0, 1], 'T': ['int', 'float']},"
                 "'baseline': {'B': 8}, 'options': ' -I inc -DA=2 -D B=2 -w  -DC -I..\\\\up -DT=float "
                 "-I`a b` -D AB=`x y` -DS=\\'s\\''");
    assert_string_equal(job->options, "-w -D AB='x y' -DS=\"s\"");
    assert_int_equal(job->include_folder_count, 3);
    assert_string_equal(job->include_folders[0], "inc");
    assert_string_equal(job->include_folders[1], "../up");
    assert_string_equal(job->include_folders[2], "a b");
    assert_string_equal(values_of(&job->parameters[1]), "1 2 *8");

    struct scope *scope = baseline_of(job);
    AUTO(free) char *options = job_build_options(job, scope);
    assert_string_equal(options + strlen(job->options), " -DA=2 -DB=8 -DC=1 -DT=float");
    AUTO_JSON *config = object_of("'A': 1, 'T': 'int', 'k.cl:3': 4");
    scope_set_config(scope, job, config);
    AUTO(free) char *changed = job_build_options(job, scope);
    assert_string_equal(changed + strlen(job->options), " -DA=1 -DB=8 -DC=1 -DT=int");
}

TEST(problems)
{
    AUTO_JOB *job =
        make_job("'problem': [{'m': 1e3, 'n': '2 ** 4'}, {'n': 0.5, 'm': 2}, {'m': 1000, 'n': 16}]");
    AUTO(free) char *text = json_compact(job->problems);
    assert_string_equal(text, "[{\"m\":1000,\"n\":16},{\"m\":2,\"n\":0.5}]");
    AUTO_JSON *lacking = object_of("'m': 1"), *excess = object_of("'m': 1, 'n': 1, 'k': 1");
    assert_false(job_validate_problem(job, lacking, &err));
    assert_contains(err.message, "\"n\" needs a number");
    assert_false(job_validate_problem(job, excess, &err));
    assert_contains(err.message, "unknown name \"k\" (known: m, n)");
}

TEST(launch_sizes)
{
    AUTO_JOB *job = make_job("'problem': {'n': 512}, 'parameters': {'WG': 32}, 'global': ['n / 2', 'n'],"
                             "'local': ['WG', 'max_work_group_size // WG'], 'offset': [0, 'WG'],"
                             "'constraints': ['WG * 4 <= local_mem_size']");
    struct range range;
    assert_true(range_eval(job, baseline_of(job), &range, &err));
    struct range expected = {2, .global = {256, 512, 1}, .offset = {0, 32, 0}, .local = {32, 8, 1}};
    assert_memory_equal(&range, &expected, sizeof range);
    assert_true(range_check(&range, limits, &err) && scope_check(baseline_of(job), job, &err));

    static const struct {
        size_t local;
        const char *cause;
    } cases[] = {{16, "512 items"}, {3, "does not divide"}, {256, "allows 128"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        range.local[1] = cases[i].local;
        assert_false(range_check(&range, limits, NULL) || range_check(&range, limits, &err));
        assert_contains(err.message, cases[i].cause);
    }
}

TEST(unroll_rules)
{
    AUTO_JOB *job = make_job("'unroll': {'*': false, 'k.cl:3': [4, 'full', 4, 'none'], 'k.cl:9': true}");
    assert_int_equal(job->unroll_count, 3);
    assert_string_equal(job->unroll[0].loop, "k.cl:3");
    assert_int_equal(job->unroll[0].count, 3);
    assert_memory_equal(job->unroll[0].factors, ((int[]){4, -1, 0}), 3 * sizeof(int));
    assert_true(job->unroll[1].automatic && !job->unroll[0].automatic);
    assert_true(!job->unroll[2].loop && !job->unroll[2].automatic && !job->unroll[2].count);
}

TEST(visible_and_specialized)
{
    AUTO_JOB *job = make_job(
        "'parameters': {'COUNT': 1, 'VALUE': 1, 'FILL': 1, 'IMAGE': 1, 'NAMED': 1, 'LOCAL': 1, 'i': 1},"
        "'visible': ['NAMED'], 'specialize': ['b'], 'local': 'i', 'args': ["
        "{'name': 'a', 'type': 'int', 'count': 'COUNT', 'fill': {'expr': 'i + FILL'}},"
        "{'name': 'b', 'type': 'int', 'value': 'VALUE'}, {'type': 'float', 'image': [1, 'IMAGE']},"
        "{'type': 'int', 'local': 'LOCAL'}, {'type': 'int', 'value': 'compute_units'}]");
    for (size_t i = 0; i < job->parameter_count; i++)
        assert_int_equal(job->parameters[i].visible, i < 5);
    for (size_t i = 0; i < job->arg_count; i++) {
        assert_int_equal(job->args[i].specialize, i == 1);
        assert_int_equal(arg_is_derived(job, i), i == 1);
    }
}

TEST(bad_jobs_name_file_key_and_cause)
{
    static const char *const cases[][2] = {
        {"'globl': 1", "job.json: unknown key 'globl'; did you mean 'global'?"},
        {"'budget': {'second': 1}", "job.json: budget: unknown key 'second'; did you mean 'seconds'?"},
        {"'kernel': 3", "kernel: expected a string, not a number"},
        {"'source': 'other.cl'", "job.json: source: other.cl"},
        {"'source': 'src\\new.cl'", "write a backslash as"},
        {"'global': ['rows']", "job.json: global[0]: unknown name 'rows'"},
        {"'global': [1, 1, 1, 1]", "one to three"},
        {"'global': '7 / 2'", "is 3.5, which is not a whole number"},
        {"'problem': [{'n': 1}, {'n': 0}], 'global': '8 // n'",
         "division by zero in '8 // n' (in problem[1])"},
        {"'local': 0", "local[0]: '0' is 0, which is not positive"},
        {"'local': [1, 1]", "as many entries"},
        {"'offset': -1", "negative"},
        {"'parameters': {'W': [3, 4]}, 'constraints': ['1', 'W % 2 == 0']",
         "job.json: constraints[1]: 'W % 2 == 0' is false for W=3"},
        {"'parameters': {'W': [0, 4]}, 'constraints': '8 % W == 0'", "division by zero"},
        {"'parameters': {'a-b': 1}", "C identifier"},
        {"'parameters': {'T': ['`a`']}", "parameters.T[0]: '`a`' cannot follow -D"},
        {"'parameters': {'W': []}", "has no values"},
        {"'parameters': {'W': {'from': 1, 'to': 1e9}}", "more than 4096 values"},
        {"'parameters': {'W': {'from': 0, 'to': 8, 'times': 2}}", "'from' above 0"},
        {"'parameters': {'W': {'from': 0, 'to': 8, 'step': 0}}", "must not be 0"},
        {"'parameters': {'W': {'from': 0}}", "parameters.W.to: missing"},
        {"'parameters': {'WG': 1}, 'baseline': {'wg': 1}", "did you mean 'WG'"},
        {"'parameters': {'n': 1}, 'problem': {'n': 1}", "also a parameter"},
        {"'problem': {'compute_units': 1}", "device limit"},
        {"'problem': [{'m': 1}, {}]", "problem[1].m: missing"},
        {"'problem': []", "expected 1 to 256"},
        {"'options': '-DX=`a'", "not closed"},
        {"'options': '-w -I'", "-I lacks its folder"},
        {"'unroll': [2, 0]", "unroll[1]: expected a factor"},
        {"'unroll': {'inner': true}", "FILE:LINE"},
        {"'specialize': ['x']", "unknown argument 'x'"},
        {"'visible': 'W'", "unknown parameter 'W'"},
        {"'tolerance': {'relative': -1}", "0 or more"},
        {"'tolerance': 'same'", "or 'exact'"},
        {"'captured': 1", "expected true or false"},
        {"'budget': 10", "expected an object with 'seconds'"},
        {"'timeout': {'run': 0}", "above 0"},
    };
    assert_refused(try_job, cases, COUNT(cases));
}

static struct job *try_text(const char *members)
{
    AUTO(free) char *text = requote(members);
    return job_parse("job.json", text, strlen(text), KERNELS, &err);
}

TEST(json_slips_get_a_line_and_a_hint)
{
    static const char *const cases[][2] = {
        {"{\n'a': 1,\n}", "job.json:3:1: "},
        {"{'a': [1, ]}", "remove the comma"},
        {"{'a': 1,\r\n}", "remove the comma"},
        {"{ // why\n}", "no comments"},
        {"{`a`: 1}", "double quotes"},
        {"{a: 1}", "put the key in double quotes"},
        {"{'a': 'x\\y'}", "write a backslash as"},
        {"{'a': 1\n'b': 2}", "comma missing"},
        {"{'a': True}", "lower case"},
        {"{'a': 1, 'a': 2}", "duplicate"},
        {"\xff\xfe{", "UTF-8"},
        {"", "job.json:1:1: "},
        {"[]", "expected an object"},
        {"{'a': 18446744073709551615,}", "job.json:1:28: "},
    };
    assert_refused(try_text, cases, COUNT(cases));
    assert_null(job_open(KERNELS "/missing.json", &err));
    assert_int_equal(err.code, ERR_BAD_JOB);
}

TEST(a_job_saved_on_windows_reads_the_same)
{
    AUTO_JOB *plain = must(try_text("{'source': 'matvec.cl', 'kernel': 'matvec', 'args': [], 'global': 1}"));
    AUTO_JOB *windows = must(try_text(
        "\xef\xbb\xbf{\r\n'source': '.\\\\matvec.cl',\r\n'kernel': 'matvec', 'args': [], 'global': 1}\r\n"));
    assert_string_equal(plain->key.hex, windows->key.hex);
    assert_string_equal(plain->shape.hex, windows->shape.hex);
}

/* A module whose one specialization constant is a 32-bit integer with the id 7 and the name WG. */
static struct job *try_spirv(const char *members)
{
    static const uint32_t words[] = {
        0x07230203,
        0x10000,
        0,
        3,
        0, /* the header */
        3 << 16 | 5,
        2,
        'W' | 'G' << 8, /* OpName */
        4 << 16 | 71,
        2,
        1,
        7, /* OpDecorate SpecId */
        4 << 16 | 21,
        1,
        32,
        0, /* OpTypeInt */
        4 << 16 | 50,
        1,
        2,
        64, /* OpSpecConstant */
    };
    AUTO(free) char *hex = text_to_hex(words, sizeof words), *files = str_format("'k.spv': '%s'", hex);
    AUTO(free) char *job = str_format("'source': 'k.spv', %s", members);
    return try_job_with(files, job);
}

TEST(spirv_parameters_are_constants)
{
    AUTO_JOB *job =
        must(try_spirv("'parameters': {'7': [1, 2], 'GROUP': 8}, 'local': 'GROUP', 'options': '-w'"));
    AUTO(free) char *options = job_build_options(job, baseline_of(job));
    assert_string_equal(options, "-w");
    static const char *const cases[][2] = {
        {"'parameters': {'TILE': 1}", "(it has: 7 or WG)"},
        {"'parameters': {'WG': 1, '7': 1}", "the same constant"},
        {"'parameters': {'WG': 0.5}", "whole numbers"},
    };
    assert_refused(try_spirv, cases, COUNT(cases));
}

TEST(every_example_opens_and_travels)
{
    glob_t found;
    assert_int_equal(glob(KERNELS "/*.json", 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        AUTO_JOB *job = must(job_open(found.gl_pathv[i], &err));
        AUTO_JOB *sent =
            must(job_from_json("sent", job->document, &(struct source_files){job->files, NULL}, &err));
        AUTO_JOB *bare = must(job_from_json("bare", job->document, NULL, &err));
        assert_string_equal(job->key.hex, sent->key.hex);
        assert_string_equal(job->shape.hex, bare->shape.hex);
        struct range range;
        assert_true(range_eval(job, baseline_of(job), &range, &err) && range_check(&range, limits, &err));
    }
    globfree(&found);
}

/* Replaces one value somewhere inside `json`. */
static void mutate(struct rng *rng, json_t *json, json_t *replacement)
{
    size_t size = json_array_size(json) + json_object_size(json), index = rng_below(rng, size);
    void *at = json_object_iter(json);
    for (size_t i = 0; at && i < index; i++)
        at = json_object_iter_next(json, at);
    json_t *child = at ? json_object_iter_value(at) : json_array_get(json, index);
    if (json_array_size(child) + json_object_size(child) && rng_below(rng, 4))
        mutate(rng, child, replacement);
    else if (at)
        json_object_iter_set(json, at, replacement);
    else
        json_array_set(json, index, replacement);
}

TEST(a_damaged_job_is_refused_or_usable)
{
    AUTO_JSON *holder =
        object_of("'list': [null, true, 0, -1, 0.5, 1e300, 9223372036854775807, '', 'n', '1 // 0',"
                  "'float3', [], [[]], [1, 2, 3, 4], {}, {'from': 1}, {'bytes': '00'}, {'expr': 'i'}]");
    json_t *replacements = json_object_get(holder, "list");
    static const char *const paths[] = {KERNELS "/reduce.json", KERNELS "/blur.json", KERNELS "/spmv.json"};
    struct rng rng = {4};
    for (size_t i = 0; i < COUNT(paths); i++) {
        AUTO_JOB *original = must(job_open(paths[i], &err));
        for (int round = 0; round < 500; round++) {
            AUTO_JSON *document = json_deep_copy(original->document);
            mutate(&rng, document,
                   json_array_get(replacements, rng_below(&rng, json_array_size(replacements))));
            AUTO_JOB *job = job_from_json("job.json", document, NULL, &err);
            if (!job || !job_validate(job, &err)) {
                assert_true(err.code == ERR_BAD_JOB && str_starts(err.message, "job.json: "));
                continue;
            }
            struct range range;
            size_t size;
            assert_true(range_eval(job, baseline_of(job), &range, &err));
            for (size_t arg = 0; arg < job->arg_count; arg++)
                assert_true(arg_size(job, arg, baseline_of(job), &size, &err));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults),
        cmocka_unit_test(parameter_values),
        cmocka_unit_test(options_and_baselines),
        cmocka_unit_test(problems),
        cmocka_unit_test(launch_sizes),
        cmocka_unit_test(unroll_rules),
        cmocka_unit_test(visible_and_specialized),
        cmocka_unit_test(bad_jobs_name_file_key_and_cause),
        cmocka_unit_test(json_slips_get_a_line_and_a_hint),
        cmocka_unit_test(a_job_saved_on_windows_reads_the_same),
        cmocka_unit_test(spirv_parameters_are_constants),
        cmocka_unit_test(every_example_opens_and_travels),
        cmocka_unit_test(a_damaged_job_is_refused_or_usable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
