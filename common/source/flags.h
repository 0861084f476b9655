/* Build options, word by word. */
#pragma once

#include "common/base/json.h"

struct flag {
    const char *written; /* with its quotes */
    int length;
    const char *text; /* without them; the arena's */
};

/* Splits as a shell does, except that a backslash escapes only a quote or a space, for the sake of Windows
 * paths. At the end of the text the word is empty. Fails for a quote that is not closed. */
bool flags_next(const char **cursor, struct arena *arena, struct flag *out, struct error *err);
bool flags_remain(const char *cursor);

/* Appends each -I folder to the array `folders`, and the other words, as written, to `rest`. */
void flags_split_folders(const char *flags, json_t *folders, struct buf *rest);

/* By name, what would follow it in a #define for each -D, and null for each -U. */
json_t *flags_macros(const char *flags, bool keep_quotes);
/* The caller frees. */
char *flags_without_macros(const char *flags);

/* Appends an #include to `includes` for each -include, and the other words, as written, to `rest`. */
bool flags_split_includes(const char *flags, struct buf *includes, struct buf *rest, struct error *err);

/* The -I option that flags_next reads back as this folder. The caller frees. */
char *flags_for_folder(const char *folder);

/* Fails if they have the compiler read a file in any other way than through #include and -I, as -include and
 * -isystem do. No key would cover that file. */
bool flags_name_no_files(const char *flags, struct error *err);
