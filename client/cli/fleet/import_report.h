/* What an import of bundles came to. Its lists are kept as text, in a tenth of the memory of values. */
#pragma once

#include "common/base/json.h"

/* Starts as {0}. */
struct import_report {
    struct packed_list {
        struct buf text; /* each item's JSON, and a NUL */
        int64_t count;
    } results, races; /* the entries that the ImportStaged method gives */
    int64_t trials;
};
void import_report_clear(struct import_report *report);

void packed_list_add(struct packed_list *list, const json_t *item);

void import_report_print(const struct import_report *report);
/* {"results", "trials", "races"} */
void import_report_print_json(const struct import_report *report);
