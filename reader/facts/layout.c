#include "reader/facts/layout.h"

#include "common/job/job.h"

enum { MOST_NESTING = 15 };

static json_t *describe(const struct ctype *type, size_t depth, size_t *alignment);

/* A job knows only natural alignment, so each member must lie where that puts it. */
static json_t *describe_struct(const struct ctype *type, size_t depth, size_t *alignment)
{
    const struct record *record = type->record;
    AUTO_JSON *fields = json_array();
    size_t size = 0;
    *alignment = 1;
    for (size_t i = 0; i < record->count; i++) {
        const struct member *member = &record->members[i];
        const struct ctype *element = member->type;
        while (element->kind == CTYPE_ARRAY)
            element = element->element;
        size_t own_alignment;
        AUTO_JSON *described = member->type->size ? describe(element, depth + 1, &own_alignment) : NULL;
        if (!described || member->offset != align_up(size, own_alignment))
            return NULL;
        size = member->offset + member->type->size;
        *alignment = MAX(*alignment, own_alignment);
        size_t count = member->type->size / element->size;
        bool is_named = *member->name && !strchr(member->name, ' ');
        json_array_append_new(fields,
                              JSON("{s:o, s:O, s:o*}", "name",
                                   is_named ? json_from_text(member->name) : json_sprintf("%zu", i), "type",
                                   described, "count", count > 1 ? json_integer((json_int_t)count) : NULL));
    }
    return size && align_up(size, *alignment) == type->size ? TAKE(fields) : NULL;
}

static json_t *describe(const struct ctype *type, size_t depth, size_t *alignment)
{
    if (type->kind == CTYPE_NUMBER) {
        *alignment = type->size;
        return json_string(ctype_number_name(type).text);
    }
    if (type->kind != CTYPE_RECORD || type->record->is_union || type->size > JOB_MAX_VALUE_BYTES ||
        depth == MOST_NESTING)
        return NULL;
    return describe_struct(type, depth, alignment);
}

json_t *layout_describe(const struct ctype *type)
{
    size_t alignment;
    return describe(type, 0, &alignment);
}
