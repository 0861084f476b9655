#include "client/layer/findings.h"

enum { KEPT_FOR_WRONG = 64 };

bool findings_have_room(const struct findings *findings, bool is_wrong)
{
    return findings->taken < FINDINGS_MOST - (is_wrong ? 0 : KEPT_FOR_WRONG);
}

void findings_add(struct findings *findings, const struct finding *finding)
{
    if (!findings_have_room(findings, finding->is_wrong))
        return;
    size_t at = findings->taken++;
    if (at >= FINDINGS_MOST)
        return;
    findings->slots[at] = *finding;
    findings->is_written[at] = true;
    findings->version++;
}

const struct finding *findings_next(const struct findings *findings, size_t *at)
{
    for (size_t end = MIN(findings->taken, (size_t)FINDINGS_MOST); *at < end; ++*at)
        if (findings->is_written[*at])
            return &findings->slots[(*at)++];
    return NULL;
}

/* The program could write anything here. */
static json_t *text_in(const char *field, size_t size)
{
    AUTO(free) char *text = mem_dup(field, size);
    return json_from_text(text);
}
#define TEXT(field) text_in(field, sizeof(field))

static json_t *name_variant(const struct finding *finding)
{
    return JSON("{s:I, s:I}", "result", (json_int_t)finding->result, "rank", (json_int_t)finding->rank);
}

json_t *findings_report(const struct findings *findings, const char *target)
{
    json_t *raced = json_array(), *withdrawn = json_array();
    size_t at = 0;
    for (const struct finding *finding; (finding = findings_next(findings, &at));) {
        if (strncmp(finding->target.hex, target, sizeof finding->target.hex) != 0)
            continue;
        json_t *row = name_variant(finding);
        if (finding->is_wrong) {
            json_object_set_new(row, "reason", TEXT(finding->reason));
        } else {
            json_object_set_new(row, "class", size_class_to_json(&finding->size_class));
            json_object_set_new(row, "speedup", json_from_number(finding->speedup));
        }
        json_array_append_new(finding->is_wrong ? withdrawn : raced, row);
    }
    return JSON("{s:o, s:o}", "raced", raced, "withdrawn", withdrawn);
}

json_t *findings_withdrawn(const struct findings *findings)
{
    json_t *list = json_array();
    size_t at = 0;
    for (const struct finding *finding; (finding = findings_next(findings, &at));) {
        if (!finding->is_wrong && finding->speedup >= 1)
            continue;
        json_t *row = name_variant(finding);
        json_object_update_new(
            row,
            JSON("{s:o, s:o, s:o, s:o, s:b, s:o, s:o}", "kernel", TEXT(finding->kernel), "key",
                 TEXT(finding->key.hex), "target", TEXT(finding->target.hex), "range", TEXT(finding->range),
                 "for_good", finding->is_wrong, "speedup",
                 finding->is_wrong ? json_null() : json_from_number(finding->speedup), "reason",
                 finding->is_wrong ? TEXT(finding->reason) : json_string("it was slower than the original")));
        json_array_append_new(list, row);
    }
    return list;
}
