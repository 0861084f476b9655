#include "daemon/rewrite/constant.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

static const struct spelling {
    const char *name;
    size_t size;
    enum { SIGNED, UNSIGNED, FLOATING } kind;
} scalars[] = {
    {"char", 1, SIGNED},     {"signed char", 1, SIGNED},
    {"uchar", 1, UNSIGNED},  {"unsigned char", 1, UNSIGNED},
    {"short", 2, SIGNED},    {"short int", 2, SIGNED},
    {"ushort", 2, UNSIGNED}, {"unsigned short", 2, UNSIGNED},
    {"int", 4, SIGNED},      {"unsigned", 4, UNSIGNED},
    {"uint", 4, UNSIGNED},   {"unsigned int", 4, UNSIGNED},
    {"long", 8, SIGNED},     {"long int", 8, SIGNED},
    {"ulong", 8, UNSIGNED},  {"unsigned long", 8, UNSIGNED},
    {"float", 4, FLOATING},  {"double", 8, FLOATING},
};

/* The caller frees. */
static char *without_qualifiers(const char *type)
{
    AUTO(free) char *copy = str_dup(type ? type : "");
    AUTO_BUF out = {0};
    char *rest = copy;
    for (const char *word; (word = strsep(&rest, " "));)
        if (!str_eq(word, "const") && !str_eq(word, "private") && !str_eq(word, "__private"))
            buf_printf(&out, "%s%s", out.size ? " " : "", word);
    return buf_take(&out);
}

static const struct spelling *find_scalar(const char *type, size_t size)
{
    AUTO(free) char *name = without_qualifiers(type);
    for (size_t i = 0; i < COUNT(scalars); i++)
        if (str_eq(name, scalars[i].name) && scalars[i].size == size)
            return &scalars[i];
    return NULL;
}

static uint64_t bits_of(const struct arg_edit *arg)
{
    union {
        uint8_t u8;
        uint16_t u16;
        uint32_t u32;
        uint64_t u64;
    } value = {.u64 = 0};
    memcpy(&value, arg->bytes, arg->size);
    return arg->size == 1 ? value.u8 : arg->size == 2 ? value.u16 : arg->size == 4 ? value.u32 : value.u64;
}

static void write_integer(const struct arg_edit *arg, bool is_signed, struct buf *out)
{
    uint64_t bits = bits_of(arg), sign = (uint64_t)1 << (8 * arg->size - 1);
    const char *suffix = arg->size == 8 ? (is_signed ? "L" : "UL") : arg->size == 4 && !is_signed ? "u" : "";
    if (is_signed && bits == sign) /* its magnitude does not fit the type */
        buf_printf(out, "(-%" PRIu64 "%s - 1)", sign - 1, suffix);
    else if (is_signed && bits > sign)
        buf_printf(out, "-%" PRIu64 "%s", sign - (bits - sign), suffix);
    else
        buf_printf(out, "%" PRIu64 "%s", bits, suffix);
}

/* Options can round a double's literal to float, flush a small one or drop a zero's sign; bits they leave. */
static void write_floating(const struct arg_edit *arg, struct buf *out)
{
    if (arg->size == sizeof(double)) {
        double value;
        memcpy(&value, arg->bytes, sizeof value);
        buf_printf(out, "as_double(0x%016" PRIx64 "UL) /* %g */", bits_of(arg), value);
        return;
    }
    float value;
    memcpy(&value, arg->bytes, sizeof value);
    if (!isnormal(value) && bits_of(arg)) {
        buf_printf(out, "as_float(0x%08" PRIx64 "u) /* %g */", bits_of(arg), value);
        return;
    }
    char digits[32];
    for (int precision = 6; precision <= 9; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, value);
        if (strtof(digits, NULL) == value)
            break;
    }
    buf_printf(out, "%s%sf", digits, strpbrk(digits, ".e") ? "" : ".0");
}

void constant_declare(const struct arg_edit *arg, const char *type, struct buf *out)
{
    const char *name = arg->name;
    const struct spelling *scalar = find_scalar(type, arg->size);
    if (scalar) {
        buf_printf(out, "    %s %s = ", type, name);
        if (scalar->kind == FLOATING)
            write_floating(arg, out);
        else
            write_integer(arg, scalar->kind == SIGNED, out);
        buf_puts(out, ";\n");
        return;
    }
    /* The comma drops the parameter's address space, which a member may not have. */
    buf_printf(out,
               "    const union { unsigned char hone_bytes[%zu]; __typeof__(((void)0, " RENAMED
               "%s)) hone_value; }\n",
               arg->size, name);
    buf_printf(out, "        hone_%s_constant = {{", name);
    for (size_t i = 0; i < arg->size; i++)
        buf_printf(out, "%s%u", i ? ", " : "", ((const unsigned char *)arg->bytes)[i]);
    buf_printf(out, "}};\n    __typeof__(" RENAMED "%s) %s = hone_%s_constant.hone_value;\n", name, name,
               name);
}

/* The fourth lane of a vector of three is padding, and need not arrive. */
static size_t meaningful_size(const char *type, size_t size)
{
    AUTO(free) char *name = without_qualifiers(type);
    if (!str_ends(name, "3"))
        return size;
    name[strlen(name) - 1] = '\0';
    return find_scalar(name, size / 4) || str_eq(name, "half") ? size / 4 * 3 : size;
}

void constant_test(const struct arg_edit *arg, const char *type, struct buf *out)
{
    const struct spelling *scalar = find_scalar(type, arg->size);
    buf_puts(out, "    if (");
    if (scalar && scalar->kind == FLOATING) { /* by bits, for NaN and the sign of zero */
        buf_printf(out, "%s(%s) != 0x%" PRIx64 "%s", arg->size == 4 ? "as_uint" : "as_ulong", arg->name,
                   bits_of(arg), arg->size == 4 ? "u" : "UL");
    } else if (scalar) {
        buf_printf(out, "%s != ", arg->name);
        write_integer(arg, scalar->kind == SIGNED, out);
    } else {
        for (size_t i = 0, size = meaningful_size(type, arg->size); i < size; i++)
            buf_printf(out, "%s((const unsigned char *)&%s)[%zu] != %u", i ? " || " : "", arg->name, i,
                       ((const unsigned char *)arg->bytes)[i]);
    }
    buf_puts(out, ") return;\n");
}
