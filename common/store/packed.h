/* A variant in the attachment of a lookup's reply. Its parts go there as they are stored, so the daemon
 * parses and escapes nothing. schema/org.hone.varlink gives the layout. */
#pragma once

#include "common/base/json.h"

enum packed_part { PART_CONFIG, PART_ASSUMPTIONS, PART_CHECKSUM, PART_SOURCE, PART_BINARY, PART_COUNT };

/* Borrows its bytes, which need not end in a NUL. A part that is not there is empty. */
struct packed {
    struct buf parts[PART_COUNT];
};

size_t packed_size(const struct packed *variant);
void packed_write(const struct packed *variant, struct buf *out);
/* Takes one variant off the front of `rest`, which borrows its bytes too. False if that is cut short. */
bool packed_read(struct buf *rest, struct packed *out);

/* The part of an attachment that `place`, [offset, size], names. Empty if that lies outside it. */
struct buf packed_slice(const json_t *place, const struct buf *attached);
