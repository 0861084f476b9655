#include "common/store/packed.h"

#include <endian.h>

size_t packed_size(const struct packed *variant)
{
    size_t size = PART_COUNT * sizeof(uint32_t);
    for (size_t i = 0; i < PART_COUNT; i++)
        size += variant->parts[i].size;
    return size;
}

void packed_write(const struct packed *variant, struct buf *out)
{
    for (const struct buf *part = variant->parts; part < variant->parts + PART_COUNT; part++) {
        buf_add(out, &(uint32_t){htole32(part->size)}, sizeof(uint32_t));
        buf_add(out, part->data, part->size);
    }
}

bool packed_read(struct buf *rest, struct packed *out)
{
    for (struct buf *part = out->parts; part < out->parts + PART_COUNT; part++) {
        uint32_t size;
        if (rest->size < sizeof size)
            return false;
        memcpy(&size, rest->data, sizeof size);
        *part = (struct buf){rest->data + sizeof size, le32toh(size)};
        if (part->size > rest->size - sizeof size)
            return false;
        *rest = (struct buf){part->data + part->size, rest->size - sizeof size - part->size};
    }
    return true;
}

struct buf packed_slice(const json_t *place, const struct buf *attached)
{
    size_t at = json_integer_value(json_array_get(place, 0)),
           size = json_integer_value(json_array_get(place, 1));
    return attached && size && at <= attached->size && size <= attached->size - at
               ? (struct buf){attached->data + at, size}
               : (struct buf){0};
}
