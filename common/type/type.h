/* The types of kernel arguments. Scalars, vectors and structs are all one thing here: numbers at offsets. */
#pragma once

#include "common/expr/value.h"

enum scalar {
    SCALAR_CHAR,
    SCALAR_UCHAR,
    SCALAR_SHORT,
    SCALAR_USHORT,
    SCALAR_INT,
    SCALAR_UINT,
    SCALAR_LONG,
    SCALAR_ULONG,
    SCALAR_HALF,
    SCALAR_FLOAT,
    SCALAR_DOUBLE,
    SCALAR_KINDS
};

struct lane {
    enum scalar scalar;
    size_t offset;
};

struct type {
    const char *name; /* "float4", or "struct" */
    bool is_struct;
    size_t size, alignment; /* padding included: float3 has 16 bytes and 3 lanes */
    const struct lane *lanes;
    size_t lane_count;
    const struct field *fields; /* of a struct, unless it is opaque */
    size_t field_count;
};

struct field {
    const char *name;
    struct type type;
    size_t count; /* above 1, an array */
};

/* One of OpenCL C's own scalar or vector types, "unsigned int" and the like included. False for any other. */
bool type_from_name(struct arena *arena, const char *name, struct type *out);
/* How many lanes such a type has, and of which scalar. Any other name, or NULL, has 0 and leaves `scalar`. */
size_t type_lanes_named(const char *name, enum scalar *scalar);
/* Lays the fields out as OpenCL C does, borrowing them. False if that takes more than `max_size` bytes. */
bool type_from_fields(struct arena *arena, const struct field *fields, size_t count, size_t max_size,
                      struct type *out);
/* A struct of which only the size is known: one uchar lane for each byte. */
struct type type_opaque(struct arena *arena, size_t size);
/* The alignment is a power of two. */
size_t align_up(size_t offset, size_t alignment);
/* Whether all lanes are of one scalar, with no padding. */
bool type_is_dense(const struct type *type);

const char *scalar_name(enum scalar scalar);
size_t scalar_size(enum scalar scalar);
bool scalar_is_float(enum scalar scalar);
bool scalar_is_signed(enum scalar scalar);
/* The ends of an integer type's range. */
__int128 scalar_min(enum scalar scalar);
__int128 scalar_max(enum scalar scalar);

/* `at` need not be aligned. Storing fails, as ERR_BAD_JOB, for text, and for an integer type if the value is
 * not whole or does not fit. */
struct value scalar_load(enum scalar scalar, const void *at);
bool scalar_store(enum scalar scalar, struct value value, void *at, struct error *err);
