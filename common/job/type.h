/* The types of kernel arguments. Scalars, vectors and structs are all one thing here: numbers at offsets. */
#pragma once

#include "common/job/value.h"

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
};

/* One of OpenCL C's own scalar or vector types, "unsigned int" and the like included. False for any other. */
bool type_from_name(struct arena *arena, const char *name, struct type *out);

const char *scalar_name(enum scalar scalar);
size_t scalar_size(enum scalar scalar);
bool scalar_is_float(enum scalar scalar);
bool scalar_is_signed(enum scalar scalar);

/* `at` need not be aligned. Storing fails, as ERR_BAD_JOB, for text, and for an integer type if the value is
 * not whole or does not fit. */
struct value scalar_load(enum scalar scalar, const void *at);
bool scalar_store(enum scalar scalar, struct value value, void *at, struct error *err);
