/* A job's arguments against the kernel's. */
#include "common/check/signature.h"
#include "tests/unit/job_fixture.h"

/* The error, the note or "", for a kernel whose one argument is x. Lasts until the next call. */
static const char *verdict_with(const char *arg, const char *space, const char *type,
                                const struct facts *facts)
{
    AUTO(free) char *members = str_format("'args': [{%s}]", arg);
    AUTO_JOB *job = make_job(members);
    AUTO_JSON *args = JSON("[{s:s, s:s, s:s}]", "name", "x", "space", space, "type", type),
              *notes = json_array();
    if (signature_check(job, args, facts, notes, &err))
        error_set(&err, ERR_NONE, "%s",
                  json_array_size(notes) ? json_string_value(json_array_get(notes, 0)) : "");
    return err.message;
}

static const char *verdict(const char *arg, const char *space, const char *type)
{
    return verdict_with(arg, space, type, NULL);
}

static struct facts *facts_for(const char *members)
{
    AUTO(free) char *all = str_format("'args': [{'name': 'x', %s %s}]",
                                      strstr(members, "'declared'") ? "" : "'declared': 't',", members);
    AUTO_JSON *json = object_of(all);
    return facts_from_json(json);
}

/* The same where the driver only says that the type is called t, and the reader has these facts. */
static const char *real_verdict(const char *arg, const char *members)
{
    AUTO(facts_free) struct facts *facts = facts_for(members);
    bool is_buffer = facts->args->kind == ARG_BUFFER;
    return verdict_with(arg, is_buffer ? "global" : "private", is_buffer ? "t*" : "t", facts);
}

static bool is_compared_as_real(const char *arg, const char *members)
{
    AUTO_JOB *job = must(try_arg(arg));
    AUTO(facts_free) struct facts *facts = facts_for(members);
    AUTO_JSON *types = signature_real_types(job, facts);
    return json_equal(json_object_get(types, "x"), facts->args->type);
}

#define FIELD(name, type) "{'name': '" name "', 'type': '" type "'}"
#define PAIR "[" FIELD("v", "float") ", " FIELD("id", "int") "]"
#define TRIPLE "[" FIELD("v", "float") ", " FIELD("id", "int") ", " FIELD("w", "float") "]"
#define BUFFER_OF(type) "'kind': 'buffer', 'type': " type

TEST(other_readings_of_the_same_bytes_pass)
{
    assert_string_equal(verdict("'type': 'float', 'count': 8", "global", "float4*"), "");
    assert_string_equal(verdict("'type': 'int', 'count': 8", "constant", "uint*"), "");
    assert_string_equal(verdict("'type': 'double', 'value': 1", "private", "real"), "");
    assert_string_equal(verdict("'type': 'float', 'count': 8", "global", "image_info_t*"), "");
    assert_string_equal(verdict("'type': 'float', 'count': 8", "", ""), "");
}

TEST(mismatches_are_named)
{
    assert_contains(verdict("'type': 'float', 'count': 8", "global", "double*"), "has `__global double* x`");
    assert_contains(verdict("'type': 'int', 'count': 8", "global", "float*"), "gives arg0 as int");
    assert_contains(verdict("'type': 'float', 'value': 8", "private", "float4"), "has `float4 x`");
    assert_contains(verdict("'type': 'float', 'count': 8", "local", "float*"),
                    "needs \"local\", not \"count\"");
    assert_contains(verdict("'type': 'int', 'value': 8", "private", "sampler_t"), "needs \"sampler\"");
    assert_contains(verdict("'type': 'float', 'image': [4, 4]", "global", "image3d_t"),
                    "a 2D image of float");
    assert_contains(verdict("'type': 'float', 'image': [4, 4]", "global", "image1d_array_t"),
                    "give 2 sizes and \"array\": true");
    assert_contains(verdict("'type': 'float', 'image': [4], 'buffer': true", "global", "image1d_t"),
                    "a 1D image buffer of float");
}

TEST(another_name_is_only_a_doubt)
{
    assert_string_equal(verdict("'name': 'y', 'type': 'int', 'value': 8", "private", "int"),
                        "args[0] is named y, and the kernel calls it x");
}

TEST(the_real_lanes_in_another_grouping_pass)
{
    assert_string_equal(real_verdict("'type': 'float', 'count': 8", BUFFER_OF("'float3'")), "");
    assert_string_equal(real_verdict("'type': " PAIR ", 'count': 8", BUFFER_OF(PAIR)), "");
    assert_string_equal(real_verdict("'type': 'uint2', 'count': 8", BUFFER_OF("[" FIELD("a", "int") "]")),
                        "");
    assert_string_equal(real_verdict("'type': 'float', 'count': 8", BUFFER_OF("null")), "");
    assert_string_equal(
        real_verdict("'value': {'bytes': '0000000000000000'}", "'kind': 'value', 'size': 8, 'type': " PAIR),
        "");
    assert_string_equal(real_verdict("'type': 'float', 'image': [4, 4]",
                                     "'kind': 'image', 'declared': '__read_only image2d_t'"),
                        "");
}

TEST(a_slip_behind_a_typedef_is_refused)
{
    assert_contains(real_verdict("'type': 'float', 'count': 8", BUFFER_OF("'double'")),
                    "its \"type\" is \"double\"");
    assert_int_equal(err.code, ERR_BAD_JOB);
    assert_contains(real_verdict("'type': " PAIR ", 'count': 8", BUFFER_OF(TRIPLE)), "struct of 8 bytes");
    assert_int_equal(err.code, ERR_BAD_JOB);
    assert_contains(real_verdict("'type': 'float', 'value': 1", "'kind': 'value', 'size': 8"), "`t x` has 8");
    assert_int_equal(err.code, ERR_BAD_JOB);
}

TEST(other_lanes_are_noted_and_compared_as_the_real_ones)
{
    static const char *const readings[] = {"'type': 'uchar', 'count': 8", "'type': 'float2', 'count': 8",
                                           "'type': 'ulong', 'count': 8"};
    for (size_t i = 0; i < COUNT(readings); i++) {
        assert_contains(real_verdict(readings[i], BUFFER_OF(PAIR)), "it is compared as that");
        assert_int_equal(err.code, ERR_NONE);
        assert_true(is_compared_as_real(readings[i], BUFFER_OF(PAIR)));
    }
    assert_true(is_compared_as_real("'type': 'float4', 'count': 8", BUFFER_OF("'float3'")));
    assert_true(is_compared_as_real("'type': 'float3', 'count': 8", BUFFER_OF("'float4'")));
    assert_false(is_compared_as_real("'type': 'float', 'count': 8", BUFFER_OF("'float4'")));
    assert_false(is_compared_as_real("'type': 'float', 'count': 8, 'check': 'sum'", BUFFER_OF(PAIR)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(other_readings_of_the_same_bytes_pass),
        cmocka_unit_test(mismatches_are_named),
        cmocka_unit_test(another_name_is_only_a_doubt),
        cmocka_unit_test(the_real_lanes_in_another_grouping_pass),
        cmocka_unit_test(a_slip_behind_a_typedef_is_refused),
        cmocka_unit_test(other_lanes_are_noted_and_compared_as_the_real_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
