/* Where OpenCL C puts the lanes of vectors and structs. */
#include "common/type/type.h"

static const struct {
    const char *spelling, *name;
} aliases[] = {
    {"unsigned char", "uchar"},     {"unsigned short", "ushort"}, {"unsigned short int", "ushort"},
    {"unsigned int", "uint"},       {"unsigned", "uint"},         {"unsigned long", "ulong"},
    {"unsigned long int", "ulong"}, {"signed char", "char"},      {"short int", "short"},
    {"signed short", "short"},      {"signed int", "int"},        {"signed", "int"},
    {"long int", "long"},           {"signed long", "long"},
};

static const struct {
    const char *suffix;
    size_t lanes;
} widths[] = {{"", 1}, {"2", 2}, {"3", 3}, {"4", 4}, {"8", 8}, {"16", 16}};

static const struct lane *lanes_in_a_row(struct arena *arena, enum scalar scalar, size_t count)
{
    struct lane *lanes = ARENA_ARRAY(arena, struct lane, count);
    for (size_t i = 0; i < count; i++)
        lanes[i] = (struct lane){scalar, i * scalar_size(scalar)};
    return lanes;
}

bool type_from_name(struct arena *arena, const char *name, struct type *out)
{
    for (size_t i = 0; i < COUNT(aliases); i++)
        if (str_eq(name, aliases[i].spelling))
            name = aliases[i].name;
    for (enum scalar scalar = 0; scalar < SCALAR_KINDS; scalar++) {
        if (!str_starts(name, scalar_name(scalar)))
            continue;
        for (size_t i = 0; i < COUNT(widths); i++) {
            if (!str_eq(name + strlen(scalar_name(scalar)), widths[i].suffix))
                continue;
            size_t count = widths[i].lanes, size = scalar_size(scalar) * (count == 3 ? 4 : count);
            *out = (struct type){.name = arena_own(arena, str_dup(name)),
                                 .size = size,
                                 .alignment = size,
                                 .lanes = lanes_in_a_row(arena, scalar, count),
                                 .lane_count = count};
            return true;
        }
    }
    return false;
}

size_t type_lanes_named(const char *name, enum scalar *scalar)
{
    AUTO_ARENA arena = {0};
    struct type type;
    if (!name || !type_from_name(&arena, name, &type))
        return 0;
    *scalar = type.lanes->scalar;
    return type.lane_count;
}

size_t align_up(size_t offset, size_t alignment)
{
    return (offset + alignment - 1) & ~(alignment - 1);
}

bool type_from_fields(struct arena *arena, const struct field *fields, size_t count, size_t max_size,
                      struct type *out)
{
    struct type type = {"struct", true, .alignment = 1, .fields = fields, .field_count = count};
    AUTO(free) struct lane *lanes = NULL;
    for (const struct field *field = fields; field < fields + count; field++) {
        type.alignment = MAX(type.alignment, field->type.alignment);
        type.size = align_up(type.size, field->type.alignment);
        for (size_t element = 0; element < field->count; element++, type.size += field->type.size) {
            if (align_up(type.size + field->type.size, type.alignment) > max_size)
                return false;
            for (size_t i = 0; i < field->type.lane_count; i++) {
                struct lane lane = field->type.lanes[i];
                PUSH(lanes, type.lane_count) = (struct lane){lane.scalar, type.size + lane.offset};
            }
        }
    }
    type.size = align_up(type.size, type.alignment);
    type.lanes = arena_own(arena, TAKE(lanes));
    *out = type;
    return true;
}

struct type type_opaque(struct arena *arena, size_t size)
{
    return (struct type){"struct", true, size, 1, lanes_in_a_row(arena, SCALAR_UCHAR, size), size};
}

bool type_is_dense(const struct type *type)
{
    for (size_t i = 1; i < type->lane_count; i++)
        if (type->lanes[i].scalar != type->lanes[0].scalar)
            return false;
    return type->lane_count * scalar_size(type->lanes[0].scalar) == type->size;
}
