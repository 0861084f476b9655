#include "common/check/lanes.h"

enum { PADDING = 0, FLOATING = 0x80 };

/* For each byte of an element: which byte of what kind of number it is, or PADDING. */
static unsigned char *byte_roles(const struct type *type)
{
    unsigned char *roles = mem_array(type->size, 1);
    for (const struct lane *lane = type->lanes; lane < type->lanes + type->lane_count; lane++) {
        size_t size = scalar_size(lane->scalar);
        for (size_t i = 0; i < size; i++)
            roles[lane->offset + i] = (scalar_is_float(lane->scalar) ? FLOATING : 0) | (size + i);
    }
    return roles;
}

enum lanes_match lanes_match(const struct type *given, const struct type *real)
{
    AUTO(free) unsigned char *given_roles = byte_roles(given), *real_roles = byte_roles(real);
    enum lanes_match match = LANES_SAME;
    size_t at = 0;
    do {
        unsigned char role = real_roles[at % real->size];
        if (given_roles[at % given->size] != role) {
            if (role != PADDING)
                return LANES_DIFFER;
            match = LANES_PADDING;
        }
        at++;
    } while (at % given->size || at % real->size);
    return match;
}

bool lanes_are_all(const struct type *type, enum scalar scalar)
{
    for (size_t i = 0; i < type->lane_count; i++)
        if (type->lanes[i].scalar != scalar)
            return false;
    return true;
}
