/* Checking JSON that is about to be stored. Failures are ERR_USAGE. */
#pragma once

#include "common/base/json.h"

/* `format` is json_unpack's, followed only by the keys. */
bool has_form(const json_t *json, struct error *err, const char *format, ...);

typedef bool check_item(const json_t *item, struct error *err);
/* Each item of the list under `key`, if there is one. */
bool check_each(const json_t *parent, const char *key, check_item *check, struct error *err);

/* {"class", "rank", "speedup"} */
check_item check_raced;
