/* A job's arguments against the kernel's. */
#include "daemon/check/signature.h"
#include "tests/unit/job_fixture.h"

/* The error, the note or "", for a kernel whose one argument is x. Lasts until the next call. */
static const char *verdict(const char *arg, const char *space, const char *type)
{
    AUTO(free) char *members = str_format("'args': [{%s}]", arg);
    AUTO_JOB *job = make_job(members);
    AUTO_JSON *args = JSON("[{s:s, s:s, s:s}]", "name", "x", "space", space, "type", type),
              *notes = json_array();
    if (signature_check(job, args, notes, &err))
        error_set(&err, ERR_NONE, "%s",
                  json_array_size(notes) ? json_string_value(json_array_get(notes, 0)) : "");
    return err.message;
}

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
}

TEST(another_name_is_only_a_doubt)
{
    assert_string_equal(verdict("'name': 'y', 'type': 'int', 'value': 8", "private", "int"),
                        "args[0] is named y, and the kernel calls it x");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(other_readings_of_the_same_bytes_pass),
        cmocka_unit_test(mismatches_are_named),
        cmocka_unit_test(another_name_is_only_a_doubt),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
