/* Jansson, with the few shorthands that the tree uses. Jansson keeps 64-bit integers and doubles exact,
 * refuses duplicate keys and trailing text, tells the line of a slip, and has no global parser state. */
#pragma once

#include "common/base/buf.h"
#include "common/base/error.h"

#include <jansson.h>

DEFINE_AUTO(json_t *, json_decref)
#define AUTO_JSON AUTO(json_decref) json_t

/* json_pack for formats and arguments that are known to be sound. */
#define JSON(...) ((json_t *)mem_must(json_pack(__VA_ARGS__)))

/* Members of an object that may itself be NULL. One that is missing or of another type is NULL or 0. */
const char *json_get_text(const json_t *object, const char *key);
int64_t json_get_int(const json_t *object, const char *key);
double json_get_number(const json_t *object, const char *key);
bool json_get_bool(const json_t *object, const char *key);
/* For a number where 0 has a meaning. */
double json_get_number_or_nan(const json_t *object, const char *key);

/* A string from bytes that may not be UTF-8; null for NULL. */
json_t *json_from_text(const char *text);
/* A number; null for NaN and infinities, which JSON lacks. */
json_t *json_from_number(double number);

bool json_array_holds(const json_t *array, const json_t *value);
/* Appends `value` unless the array holds its equal, and says whether it did. */
bool json_array_add_once(json_t *array, json_t *value);
/* A sorted copy. `order` is given two `json_t *const *`. */
json_t *json_array_sorted(const json_t *array, int (*order)(const void *, const void *));

/* Appends `value` as compact text. */
void json_append(struct buf *out, const json_t *value);
/* Compact text with keys in their own order, or sorted; the caller frees. */
char *json_compact(const json_t *value);
char *json_canonical(const json_t *value);
