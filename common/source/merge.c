/* Each part gets its own macros, between push_macro and pop_macro. A name that it keeps to itself, and that
 * an earlier part declared too, gets a suffix. But a type that both declare alike stays one type, declared
 * once, since the functions that they share may take it. */
#include "common/source/merge.h"

#include "common/base/hash.h"
#include "common/source/declarations.h"
#include "common/source/flags.h"

struct part {
    char *text; /* after a #define for each -D that not all parts have */
    struct declarations declared;
    json_t *renamed; /* as keys */
};

struct merge {
    struct part *parts;
    size_t count;
    json_t *varying; /* as keys, the macros that may not mean the same in every part */
    json_t *types;   /* name to {hash of a declaration: true}, of the first part that declares it */
};

static void merge_clear(struct merge *merge)
{
    for (size_t i = 0; i < merge->count; i++) {
        free(merge->parts[i].text);
        declarations_clear(&merge->parts[i].declared);
        json_decref(merge->parts[i].renamed);
    }
    free(merge->parts);
    json_decref(merge->varying);
    json_decref(merge->types);
}

/* Options. */

static bool options_are_alike(const struct merge_part *parts, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (!str_eq(parts[i].options, parts[0].options))
            return false;
    return true;
}

static bool write_macros(const char *options, struct buf *text, struct error *err)
{
    AUTO_JSON *macros = flags_macros(options, true), *unquoted = flags_macros(options, false);
    if (!json_equal(macros, unquoted))
        return FAIL(err, ERR_FAILED,
                    "its parts have different options, and drivers differ on the quotes in a -D");
    const char *name;
    json_t *definition;
    json_object_foreach (macros, name, definition) {
        buf_printf(text, "#undef %s\n", name);
        if (json_is_string(definition))
            buf_printf(text, "#define %s%s\n", name, json_string_value(definition));
    }
    return true;
}

static bool read_parts(struct merge *merge, const struct merge_part *parts, size_t count, struct buf *options,
                       struct error *err)
{
    bool are_alike = options_are_alike(parts, count);
    AUTO(free) char *common = are_alike ? str_dup(parts[0].options) : flags_without_macros(parts[0].options);
    for (size_t i = 0; i < count; i++) {
        AUTO(free) char *own = flags_without_macros(parts[i].options);
        AUTO_BUF text = {0};
        if (!are_alike && !str_eq(own, common))
            return FAIL(err, ERR_FAILED,
                        "its parts are compiled with different options: \"%.60s\" and \"%.60s\"", common,
                        own);
        if (!are_alike && !write_macros(parts[i].options, &text, err))
            return false;
        buf_printf(&text, "#line 1\n%s\n\n", parts[i].text);
        struct part part = {buf_take(&text), .renamed = json_object()};
        declarations_read(part.text, &part.declared);
        PUSH(merge->parts, merge->count) = part;
    }
    buf_puts(options, common);
    return true;
}

/* Names. */

static bool names_any(const json_t *words, const json_t *names)
{
    for (size_t i = 0; i < json_array_size(words); i++)
        if (json_object_get(names, json_string_value(json_array_get(words, i))))
            return true;
    return false;
}

/* One with two definitions, and any whose definition names such a one. */
static void find_varying_macros(struct merge *merge)
{
    AUTO_JSON *first = json_object();
    const char *name;
    json_t *definitions, *words;
    for (size_t i = 0; i < merge->count; i++) {
        json_object_foreach (merge->parts[i].declared.macros, name, definitions) {
            for (size_t d = 0; (words = json_array_get(definitions, d)); d++) {
                if (!json_object_get(first, name))
                    json_object_set(first, name, words);
                else if (!json_equal(json_object_get(first, name), words))
                    json_object_set_new(merge->varying, name, json_true());
            }
        }
    }
    for (size_t known = 0; known < json_object_size(merge->varying);) {
        known = json_object_size(merge->varying);
        json_object_foreach (first, name, words)
            if (names_any(words, merge->varying))
                json_object_set_new(merge->varying, name, json_true());
    }
}

/* Whether the declaration may stand under its own names. */
static bool fits_earlier_parts(const struct merge *merge, const struct part *part,
                               const struct declaration *declaration)
{
    if (!declaration->is_type || names_any(declaration->names, part->renamed))
        return false;
    if (!names_any(declaration->names, merge->types))
        return true;
    struct hash hash = hash_json(declaration->words);
    for (size_t i = 0; i < json_array_size(declaration->names); i++) {
        const char *name = json_string_value(json_array_get(declaration->names, i));
        if (!json_object_get(json_object_get(merge->types, name), hash.hex))
            return false;
    }
    return !names_any(declaration->words, merge->varying) && !names_any(declaration->words, part->renamed);
}

static void choose_names(const struct merge *merge, struct part *part)
{
    size_t known;
    do {
        known = json_object_size(part->renamed);
        for (size_t i = 0; i < part->declared.count; i++) {
            const struct declaration *declaration = &part->declared.list[i];
            if (fits_earlier_parts(merge, part, declaration))
                continue;
            for (size_t n = 0; n < json_array_size(declaration->names); n++) {
                const char *name = json_string_value(json_array_get(declaration->names, n));
                if (!json_object_get(part->declared.macros, name))
                    json_object_set_new(part->renamed, name, json_true());
            }
        }
    } while (known < json_object_size(part->renamed));
}

static bool may_be_shared(const struct part *part, const struct declaration *declaration)
{
    return declaration->is_type && !declaration->has_directives &&
           !names_any(declaration->words, part->renamed);
}

static void publish_types(struct merge *merge, const struct part *part)
{
    AUTO_JSON *own = json_object();
    for (size_t i = 0; i < part->declared.count; i++) {
        const struct declaration *declaration = &part->declared.list[i];
        for (size_t n = 0; n < json_array_size(declaration->names); n++) {
            const char *name = json_string_value(json_array_get(declaration->names, n));
            if (json_object_get(part->renamed, name))
                continue;
            if (!json_object_get(own, name))
                json_object_set_new(own, name, json_object());
            if (may_be_shared(part, declaration))
                json_object_set_new(json_object_get(own, name), hash_json(declaration->words).hex,
                                    json_true());
        }
    }
    json_object_update_missing(merge->types, own);
}

/* Writing. */

static void write_pragmas(const char *verb, json_t *names, struct buf *out)
{
    const char *name;
    json_t *unused;
    json_object_foreach (names, name, unused)
        buf_printf(out, "#pragma %s_macro(\"%s\")\n", verb, name);
}

static bool write_part(const struct part *part, size_t index, struct buf *out, struct error *err)
{
    write_pragmas("push", part->declared.macros, out);
    write_pragmas("push", part->renamed, out);
    const char *name;
    json_t *unused;
    /* A driver may have the name as a macro, as PoCL has those of built-in functions. */
    json_object_foreach (part->renamed, name, unused)
        buf_printf(out, "#undef %s\n#define %s %s_of_part%zu\n", name, name, name, index + 1);
    size_t done = 0;
    for (size_t i = 0; i < part->declared.count; i++) {
        const struct declaration *declaration = &part->declared.list[i];
        if (!may_be_shared(part, declaration))
            continue;
        /* The earlier copy may lie in a branch that is not live. */
        struct hash hash = hash_json(declaration->words);
        buf_add(out, part->text + done, declaration->start - done);
        buf_printf(out, "\n#ifndef HONE_TYPE_%.16s\n#define HONE_TYPE_%.16s\n", hash.hex, hash.hex);
        buf_add(out, part->text + declaration->start, declaration->end - declaration->start);
        buf_puts(out, "\n#endif\n");
        done = declaration->end;
    }
    if (done && strstr(part->text, "__LINE__"))
        return FAIL(err, ERR_FAILED, "it is linked from parts, and one that declares a type uses __LINE__");
    buf_puts(out, part->text + done);
    write_pragmas("pop", part->renamed, out);
    write_pragmas("pop", part->declared.macros, out);
    if (strstr(part->text, "FP_CONTRACT") || strstr(part->text, "clang fp"))
        buf_puts(out, "#pragma OPENCL FP_CONTRACT DEFAULT\n");
    return true;
}

bool merge_parts(const struct merge_part *parts, size_t count, struct buf *text, struct buf *options,
                 struct error *err)
{
    SCOPED(merge_clear) struct merge merge = {.varying = json_object(), .types = json_object()};
    if (!read_parts(&merge, parts, count, options, err))
        return false;
    find_varying_macros(&merge);
    for (size_t i = 0; i < count; i++) {
        choose_names(&merge, &merge.parts[i]);
        publish_types(&merge, &merge.parts[i]);
        if (!write_part(&merge.parts[i], i, text, err))
            return false;
    }
    return true;
}
