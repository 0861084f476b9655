/* Arguments: their types, layouts and bytes. */
#include "common/base/text.h"
#include "tests/unit/job_fixture.h"

#include <CL/cl.h>
#include <math.h>

#define PAIR "[{'name': 'c', 'type': 'char'}, {'name': 'v', 'type': 'short', 'count': 2}]"

TEST(values_have_exact_bytes)
{
    static const char *const cases[][2] = {
        {"'type': 'int', 'value': '-n'", "fcffffff"},
        {"'type': 'unsigned int', 'value': 'n / 2'", "02000000"},
        {"'type': 'ulong', 'value': 18446744073709551614", "feffffffffffffff"},
        {"'type': 'ulong', 'value': 9007199254740993", "0100000000002000"},
        {"'type': 'long', 'value': -9223372036854775808", "0000000000000080"},
        {"'type': 'double', 'value': 0.1", "9a9999999999b93f"},
        {"'type': 'float', 'value': 'float(`inf`)'", "0000807f"},
        {"'type': 'half2', 'value': [1, -2.5]", "003c00c1"},
        {"'type': 'uchar3', 'value': 'n'", "04040400"},
        {"'type': 'char4', 'value': [[1, 2], [3, true]]", "01020301"},
        {"'type': " PAIR ", 'value': [1, [2, 3]]", "010002000300"},
        {"'type': " PAIR ", 'value': [1, 2, 3]", "010002000300"},
        {"'type': " PAIR ", 'value': {'v': 7, 'c': 1}", "010007000700"},
        {"'type': " PAIR ", 'value': {'bytes': '01ff02000300'}", "010002000300"},
        {"'type': [{'name': 'p', 'type': " PAIR ", 'count': 2}], 'value': {'p': [{'c': 1, 'v': 2}, 3]}",
         "010002000200030003000300"},
        {"'value': {'bytes': '0A0b0c'}", "0a0b0c"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        AUTO_JOB *job = must(try_arg(cases[i][0]));
        unsigned char bytes[16];
        memset(bytes, 0xee, sizeof bytes);
        assert_true(arg_value(job, 0, baseline_of(job), bytes, &err));
        AUTO(free) char *hex = text_to_hex(bytes, job->args[0].type.size);
        assert_string_equal(hex, cases[i][1]);
    }
}

TEST(structs_are_laid_out_as_in_opencl)
{
    struct inner {
        cl_double d;
        cl_char c;
    };
    struct outer {
        cl_char tag;
        cl_float3 position;
        struct inner inner[2];
        cl_ushort last;
    };
    AUTO_JOB *job = must(try_arg(
        "'count': 'n', 'type': [{'name': 'tag', 'type': 'char'}, {'name': 'position', 'type': 'float3'},"
        "{'name': 'inner', 'count': 2, 'type': [{'name': 'd', 'type': 'double'}, {'name': 'c', 'type': "
        "'char'}]},"
        "{'name': 'last', 'type': 'ushort'}]"));
    const struct type *type = &job->args[0].type;
    size_t size;
    assert_true(arg_size(job, 0, baseline_of(job), &size, &err));
    assert_int_equal(size, 4 * sizeof(struct outer));
    assert_int_equal(type->lane_count, 9);
    assert_int_equal(type->lanes[1].offset, offsetof(struct outer, position));
    assert_int_equal(type->lanes[7].offset, offsetof(struct outer, inner[1].c));
    assert_int_equal(type->lanes[8].offset, offsetof(struct outer, last));
}

static uint16_t to_half(double real)
{
    uint16_t bits;
    assert_true(scalar_store(SCALAR_HALF, value_real(real), &bits, &err));
    return bits;
}

TEST(halves_round_to_the_nearest_even)
{
    for (uint16_t bits = 0; bits < 0x7bff; bits++) {
        double low = scalar_load(SCALAR_HALF, &bits).real;
        double middle = (low + scalar_load(SCALAR_HALF, &(uint16_t){bits + 1}).real) / 2;
        assert_int_equal(to_half(-low), bits | 0x8000);
        assert_int_equal(to_half(nextafter(middle, 0)), bits);
        assert_int_equal(to_half(middle), bits + (bits & 1));
        assert_int_equal(to_half(nextafter(middle, INFINITY)), bits + 1);
    }
    assert_int_equal(to_half(0x1p-24), 1);
    assert_int_equal(to_half(65504), 0x7bff);
    assert_int_equal(to_half(65520), 0x7c00);
    assert_true(isnan(scalar_load(SCALAR_HALF, &(uint16_t){to_half(NAN)}).real));
}

TEST(each_shape_of_image_and_a_null_buffer_make_another_job)
{
    static const char *const args[] = {
        "'image': [1]",       "'image': [1], 'buffer': true",
        "'image': [1, 1]",    "'image': [1, 1], 'array': true",
        "'image': [1, 1, 1]", "'image': [1, 1, 1], 'array': true",
        "'count': 1",         "'null': true",
    };
    AUTO_JSON *shapes = json_object();
    for (size_t i = 0; i < COUNT(args); i++) {
        AUTO(free) char *members = str_format("'type': 'float', %s", args[i]);
        AUTO_JOB *job = must(try_arg(members));
        json_object_set_new(shapes, job->shape.hex, json_true());
    }
    assert_int_equal(json_object_size(shapes), COUNT(args));
}

TEST(images)
{
    static const struct {
        const char *members;
        uint32_t order, type;
        size_t size;
    } cases[] = {
        {"'type': 'uchar4', 'image': ['n', 3]", CL_RGBA, CL_UNSIGNED_INT8, 48},
        {"'type': 'uchar4', 'image': [1, 1], 'normalized': true, 'channels': 'BGRA'", CL_BGRA, CL_UNORM_INT8,
         4},
        {"'type': 'short2', 'image': [2, 3, 5], 'normalized': true", CL_RG, CL_SNORM_INT16, 120},
        {"'type': 'float', 'image': [5], 'buffer': true", CL_R, CL_FLOAT, 20},
        {"'type': 'float', 'image': [5, 2, 3], 'array': true", CL_R, CL_FLOAT, 120},
        {"'type': 'half', 'image': [2, 2]", CL_R, CL_HALF_FLOAT, 8},
        {"'type': 'float', 'image': [2, 2], 'channels': 'INTENSITY'", CL_INTENSITY, CL_FLOAT, 16},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        AUTO_JOB *job = must(try_arg(cases[i].members));
        size_t size;
        assert_true(arg_size(job, 0, baseline_of(job), &size, &err));
        assert_int_equal(size, cases[i].size);
        assert_int_equal(job->args[0].image.channel_order, cases[i].order);
        assert_int_equal(job->args[0].image.channel_type, cases[i].type);
    }
}

TEST(samplers)
{
    AUTO_JOB *plain = must(try_arg("'sampler': {}"));
    assert_false(plain->args[0].sampler.normalized);
    assert_int_equal(plain->args[0].sampler.addressing, CL_ADDRESS_CLAMP_TO_EDGE);
    assert_int_equal(plain->args[0].sampler.filter, CL_FILTER_NEAREST);
    AUTO_JOB *job =
        must(try_arg("'sampler': {'normalized': true, 'addressing': 'repeat', 'filter': 'linear'}"));
    assert_true(job->args[0].sampler.normalized);
    assert_int_equal(job->args[0].sampler.addressing, CL_ADDRESS_REPEAT);
    assert_int_equal(job->args[0].sampler.filter, CL_FILTER_LINEAR);
}

TEST(bad_arguments)
{
    static const char *const cases[][2] = {
        {"'type': 'int', 'value': 'rows'", "job.json: args[0].value: unknown name 'rows' (known: n, "},
        {"'type': 'int', 'cuont': 1", "args[0]: unknown key 'cuont'; did you mean 'count'?"},
        {"'type': 'int'", "needs 'count'"},
        {"'count': 1", "args[0].type: missing"},
        {"'type': 'int', 'count': 1, 'value': 1", "has both"},
        {"'type': 'int', 'value': 1, 'fill': 1", "'fill' does not apply to a value"},
        {"'type': 'int', 'value': 1}, {'name': 'x', 'type': 'int', 'value': 1", "also named 'x'"},
        {"'type': 'float5', 'count': 1", "unknown type 'float5'"},
        {"'type': 'float *', 'count': 1", "type of one element"},
        {"'type': 'uchar', 'value': 256", "256 does not fit uchar (0 to 255)"},
        {"'type': 'ulong', 'value': 18446744073709551616", "does not fit ulong"},
        {"'type': 'uint', 'value': -1", "does not fit"},
        {"'type': 'int', 'value': 1.5", "not a whole number"},
        {"'type': 'int4', 'value': [1, 2]", "has 2 values, but the type takes 4"},
        {"'type': " PAIR ", 'value': {'c': 1}", "args[0].value.v: missing"},
        {"'type': [{'name': 'a', 'type': 'double', 'count': 513}], 'count': 1", "larger than 4096"},
        {"'type': 'int', 'value': {'bytes': '00'}", "has 1 bytes, but the type takes 4"},
        {"'value': {'bytes': 'xyz'}", "hexadecimal"},
        {"'type': 'int', 'count': 'n - 4'", "args[0].count: 'n - 4' is 0, which is not positive"},
        {"'type': 'int16', 'count': '2 ** 60'", "too large"},
        {"'type': 'int', 'count': 1, 'fill': 'i % n'", "write {'expr': 'i % n'}"},
        {"'type': 'int', 'count': 1, 'fill': {'min': 2, 'max': 1}", "args[0].fill: 2 to 1 is no range"},
        {"'type': 'char', 'count': 1, 'fill': {'max': 200}", "200 does not fit char"},
        {"'type': 'int', 'count': 1, 'fill': {'max': 1, 'expr': 'i'}", "give either"},
        {"'type': 'int', 'count': 1, 'expect': {'max': 1}", "cannot be random"},
        {"'type': 'int', 'count': 1, 'expect': 0.5", "args[0].expect: 0.5 is not a whole"},
        {"'type': 'int', 'count': 1, 'check': 'sums'", "did you mean 'sum'"},
        {"'type': 'float3', 'image': [1, 1]", "a pixel cannot be float3"},
        {"'type': 'float', 'image': [1, 1, 1, 1]", "[width, height]"},
        {"'type': 'float', 'image': [1], 'array': true", "[width, layers]"},
        {"'type': 'float', 'image': [1, 1], 'buffer': true", "an image on a buffer is [width]"},
        {"'type': 'float', 'count': 1, 'array': true", "does not apply to a buffer"},
        {"'type': 'float', 'null': true, 'count': 1", "'count' does not apply to a NULL buffer"},
        {"'type': 'float', 'null': false", "can only be true"},
        {"'type': 'int', 'image': [1, 1], 'normalized': true", "8-bit and 16-bit"},
        {"'type': 'float', 'image': [1, 1], 'channels': 'RGBA'", "needs a type with 4 lanes"},
        {"'sampler': {'addressing': 'repeat'}", "only normalized"},
    };
    assert_refused(try_arg, cases, COUNT(cases));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_have_exact_bytes),
        cmocka_unit_test(structs_are_laid_out_as_in_opencl),
        cmocka_unit_test(halves_round_to_the_nearest_even),
        cmocka_unit_test(each_shape_of_image_and_a_null_buffer_make_another_job),
        cmocka_unit_test(images),
        cmocka_unit_test(samplers),
        cmocka_unit_test(bad_arguments),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
