/* Finds and sets the specialization constants of a SPIR-V module, which may be of either byte order, or
 * damaged. */
#include "common/source/spirv.h"

#include "common/base/sort.h"
#include "common/base/text.h"

enum {
    MAGIC = 0x07230203,
    HEADER_WORDS = 5,
    OP_NAME = 5,
    OP_TYPE_BOOL = 20,
    OP_TYPE_INT = 21,
    OP_TYPE_FLOAT = 22,
    OP_SPEC_CONSTANT_TRUE = 48,
    OP_SPEC_CONSTANT_FALSE = 49,
    OP_SPEC_CONSTANT = 50,
    OP_DECORATE = 71,
    DECORATION_SPEC_ID = 1,
};

enum fact_kind { FACT_NAME, FACT_TYPE, FACT_CONSTANT, FACT_SPEC_ID };

/* An instruction that says something about an id. Sorting these avoids a table as large as the id bound. */
struct fact {
    uint32_t id, kind;
    const uint32_t *words;
};

static int compare_facts(const void *left, const void *right)
{
    const struct fact *a = left, *b = right;
    return a->id != b->id ? ORDER(a->id, b->id) : ORDER(a->kind, b->kind);
}

static int compare_constants(const void *left, const void *right)
{
    const struct spirv_constant *a = left, *b = right;
    return ORDER(a->id, b->id);
}

static const uint32_t *look_up(const struct fact *facts, size_t count, uint32_t id, enum fact_kind kind)
{
    const struct fact *fact = bsearch(&(struct fact){id, kind}, facts, count, sizeof *facts, compare_facts);
    return fact ? fact->words : NULL;
}

static bool read_fact(const uint32_t *words, struct fact *out)
{
    uint32_t op = words[0] & 0xffff, length = words[0] >> 16;
    if (op == OP_NAME && length >= 3)
        *out = (struct fact){words[1], FACT_NAME, words};
    else if ((op == OP_TYPE_BOOL && length >= 2) ||
             ((op == OP_TYPE_INT || op == OP_TYPE_FLOAT) && length >= 3))
        *out = (struct fact){words[1], FACT_TYPE, words};
    else if (op >= OP_SPEC_CONSTANT_TRUE && op <= OP_SPEC_CONSTANT && length >= 3)
        *out = (struct fact){words[2], FACT_CONSTANT, words};
    else if (op == OP_DECORATE && length >= 4 && words[2] == DECORATION_SPEC_ID)
        *out = (struct fact){words[1], FACT_SPEC_ID, words};
    else
        return false;
    return true;
}

static char *read_name(const uint32_t *op_name)
{
    size_t size = MIN(4 * ((op_name[0] >> 16) - 2), 1024);
    char *name = mem_array(size + 1, 1);
    for (size_t i = 0; i < size; i++)
        name[i] = (char)(op_name[2 + i / 4] >> 8 * (i % 4));
    return text_repair(name);
}

static bool read_type(const uint32_t *type, struct spirv_constant *constant)
{
    uint32_t op = type[0] & 0xffff, bits = op == OP_TYPE_BOOL ? 8 : type[2];
    constant->kind = op == OP_TYPE_BOOL ? SPIRV_BOOL : op == OP_TYPE_INT ? SPIRV_INT : SPIRV_FLOAT;
    constant->size = bits / 8;
    return (bits == 8 && op != OP_TYPE_FLOAT) || bits == 16 || bits == 32 || bits == 64;
}

static bool has_room(const uint32_t *definition, const struct spirv_constant *constant)
{
    return constant->kind == SPIRV_BOOL || definition[0] >> 16 == 3 + (constant->size + 3) / 4;
}

static uint32_t *native_words(const void *module, size_t size)
{
    uint32_t *words = mem_dup(module, size);
    if (size >= 4 && words[0] != MAGIC)
        for (size_t i = 0; i < size / 4; i++)
            words[i] = __builtin_bswap32(words[i]);
    return words;
}

bool spirv_read(struct source *source, struct error *err)
{
    size_t word_count = source->module_size / 4;
    AUTO(free) uint32_t *words = native_words(source->module, source->module_size);
    if (source->module_size % 4 || word_count < HEADER_WORDS || words[0] != MAGIC)
        return FAIL(err, ERR_BAD_JOB, "not a SPIR-V module");

    AUTO(free) struct fact *facts = NULL;
    size_t fact_count = 0;
    for (size_t at = HEADER_WORDS, length; at < word_count; at += length) {
        length = words[at] >> 16;
        if (!length || length > word_count - at)
            return FAIL(err, ERR_BAD_JOB, "the SPIR-V module is cut short or damaged at byte %zu", 4 * at);
        struct fact fact;
        if (read_fact(words + at, &fact))
            PUSH(facts, fact_count) = fact;
    }
    if (!facts)
        return true;
    qsort(facts, fact_count, sizeof *facts, compare_facts);

    AUTO(free) struct spirv_constant *constants = NULL;
    size_t count = 0;
    for (size_t i = 0; i < fact_count; i++) {
        if (facts[i].kind != FACT_SPEC_ID || (i && compare_facts(&facts[i - 1], &facts[i]) == 0))
            continue;
        struct spirv_constant constant = {.id = facts[i].words[3]};
        const uint32_t *definition = look_up(facts, fact_count, facts[i].id, FACT_CONSTANT);
        const uint32_t *type = definition ? look_up(facts, fact_count, definition[1], FACT_TYPE) : NULL;
        if (!type || !read_type(type, &constant) || !has_room(definition, &constant))
            return FAIL(err, ERR_BAD_JOB, "specialization constant %u is not a scalar of 8 to 64 bits",
                        constant.id);
        constant.definition = definition - words;
        const uint32_t *name = look_up(facts, fact_count, facts[i].id, FACT_NAME);
        if (name && (name[2] & 0xff))
            constant.name = arena_own(&source->arena, read_name(name));
        PUSH(constants, count) = constant;
    }
    if (constants)
        qsort(constants, count, sizeof *constants, compare_constants);
    source->constants = arena_own(&source->arena, TAKE(constants));
    source->constant_count = count;
    return true;
}

static void set_default(uint32_t *definition, const struct spirv_constant *constant, const json_t *given)
{
    AUTO_BUF bytes = {0};
    if (!text_from_hex(json_get_text(given, "bytes"), &bytes) || bytes.size != constant->size)
        return;
    if (constant->kind == SPIRV_BOOL) {
        definition[0] =
            (definition[0] & ~0xffffU) | (*bytes.data ? OP_SPEC_CONSTANT_TRUE : OP_SPEC_CONSTANT_FALSE);
        return;
    }
    /* A kernel's integer types have no sign, so a narrow value is padded with zeros. */
    definition[3] = 0;
    memcpy(definition + 3, bytes.data, bytes.size);
}

void *spirv_with_defaults(const void *module, size_t size, const json_t *constants, struct error *err)
{
    struct source source = {.module = module, .module_size = size};
    uint32_t *words = spirv_read(&source, err) ? native_words(module, size) : NULL;
    for (size_t i = 0; words && i < source.constant_count; i++)
        for (size_t j = 0; j < json_array_size(constants); j++)
            if (json_get_int(json_array_get(constants, j), "id") == source.constants[i].id)
                set_default(words + source.constants[i].definition, &source.constants[i],
                            json_array_get(constants, j));
    arena_clear(&source.arena);
    return words;
}
