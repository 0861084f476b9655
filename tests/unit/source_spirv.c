#include "common/base/rng.h"
#include "common/base/text.h"
#include "common/source/spirv.h"
#include "tests/unit/unit.h"

#define OP(code, length) ((length) << 16 | (code))

/* clang-format off */
static const uint32_t module[] = {
    0x07230203, 0x10000, 0, 20, 0,
    OP(5, 4), 10, 'T' | 'I' << 8 | 'L' << 16 | 'E' << 24, 0, /* OpName */
    OP(71, 4), 10, 1, 7,                                     /* OpDecorate SpecId */
    OP(71, 4), 11, 1, 3,
    OP(71, 4), 12, 1, 9,
    OP(71, 4), 13, 44, 4,                                    /* OpDecorate Alignment */
    OP(21, 4), 1, 32, 0,                                     /* OpTypeInt */
    OP(22, 3), 2, 64,                                        /* OpTypeFloat */
    OP(20, 2), 3,                                            /* OpTypeBool */
    OP(50, 4), 1, 10, 16,                                    /* OpSpecConstant */
    OP(50, 5), 2, 11, 0, 0,
    OP(48, 3), 3, 12,                                        /* OpSpecConstantTrue */
};
/* clang-format on */

static struct error err;

static struct source *read_words(const void *bytes, size_t size)
{
    AUTO(free) char *hex = text_to_hex(bytes, size);
    AUTO_JSON *contents = JSON("{ss}", "k.spv", hex);
    return source_assemble(&(struct source_files){contents}, (const char *[]){"k.spv"}, 1, NULL, 0, &err);
}

TEST(constants_in_either_byte_order)
{
    uint32_t swapped[COUNT(module)];
    for (size_t i = 0; i < COUNT(module); i++)
        swapped[i] = __builtin_bswap32(module[i]);
    for (int order = 0; order < 2; order++) {
        AUTO(source_free) struct source *source = read_words(order ? swapped : module, sizeof module);
        assert_non_null(source);
        assert_null(source->text);
        assert_int_equal(source->module_size, sizeof module);
        assert_int_equal(source->constant_count, 3);
        const struct spirv_constant *real = source->constants, *tile = real + 1, *flag = real + 2;
        assert_true(real->id == 3 && real->kind == SPIRV_FLOAT && real->size == 8 && !real->name);
        assert_true(tile->id == 7 && tile->kind == SPIRV_INT && tile->size == 4);
        assert_true(flag->id == 9 && flag->kind == SPIRV_BOOL && flag->size == 1);
        assert_ptr_equal(source_constant(source, "TILE"), tile);
        assert_ptr_equal(source_constant(source, "7"), tile);
        assert_null(source_constant(source, "10"));
        assert_true(source_may_use(source, "TILE") && !source_may_use(source, "WG"));
    }
}

TEST(constants_become_the_modules_defaults)
{
    uint32_t swapped[COUNT(module)];
    for (size_t i = 0; i < COUNT(module); i++)
        swapped[i] = __builtin_bswap32(module[i]);
    AUTO_JSON *constants = JSON("[{s:i, s:s}, {s:i, s:s}, {s:i, s:s}]", "id", 7, "bytes", "15000000", "id", 3,
                                "bytes", "000000000000f03f", "id", 9, "bytes", "00");
    const uint32_t tail[] = {OP(50, 4), 1, 10, 21, OP(50, 5), 2, 11, 0, 0x3ff00000, OP(49, 3), 3, 12};
    for (int order = 0; order < 2; order++) {
        AUTO(free) char *set = spirv_with_defaults(order ? swapped : module, sizeof module, constants, &err);
        assert_memory_equal(set, module, sizeof module - sizeof tail);
        assert_memory_equal(set + sizeof module - sizeof tail, tail, sizeof tail);
    }
}

TEST(bad_modules_are_named)
{
    assert_null(read_words("kernel void k(void) {}  ", 24));
    assert_contains(err.message, "k.spv: not a SPIR-V module");
    assert_null(read_words(module, sizeof module - 4));
    assert_contains(err.message, "cut short");
    AUTO_JSON *contents = JSON("{ssss}", "k.spv", "xyz", "k.cl", "");
    const char *names[] = {"k.spv", "k.cl"};
    assert_null(source_assemble(&(struct source_files){contents}, names, 1, NULL, 0, &err));
    assert_contains(err.message, "hexadecimal");
    assert_null(source_assemble(&(struct source_files){contents}, names, 2, NULL, 0, &err));
    assert_contains(err.message, "the only source");
}

TEST(property_damage_is_survived)
{
    struct rng rng = {1};
    for (int round = 0; round < 5000; round++) {
        unsigned char bytes[sizeof module];
        memcpy(bytes, module, sizeof module);
        for (int i = 0; i < 3; i++)
            bytes[rng_below(&rng, sizeof bytes)] = rng_below(&rng, round % 2 ? 256 : 6);
        AUTO(source_free) struct source *source = read_words(bytes, sizeof bytes - 4 * rng_below(&rng, 4));
        assert_true(source || err.code == ERR_BAD_JOB);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(constants_in_either_byte_order),
        cmocka_unit_test(constants_become_the_modules_defaults),
        cmocka_unit_test(bad_modules_are_named),
        cmocka_unit_test(property_damage_is_survived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
