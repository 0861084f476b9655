/* A bundle as a whole: its version, its checksum and its data files. Everything blocks, as in json_file.h. */
#pragma once

#include "daemon/server/json_file.h"

/* Where a bundle's parts are in its file. */
struct bundle_layout {
    struct long_list jobs, studies, data;
    int64_t text_end;
};

/* Checks all of the text but the items of those lists. */
bool bundle_file_survey(struct json_file *file, struct bundle_layout *out, struct error *err);

/* Checks the data files that follow the text, and writes those that `owner` lacks into `folder`, each under
 * its hash. */
bool bundle_file_extract(struct json_file *file, const struct bundle_layout *layout, int64_t owner,
                         const char *folder, struct error *err);
/* For a text that came without them: appends the hashes of those that `owner` lacks to `missing`. */
bool bundle_file_missing(struct json_file *file, const struct bundle_layout *layout, int64_t owner,
                         json_t *missing, struct error *err);
