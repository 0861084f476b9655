/* The results that hone 0.1 tuned, without knowing the kernel's facts. Each is screened as it comes into the
 * database, and stays unexamined until the daemon has held it against those facts. */
#pragma once

#include "common/store/results.h"

/* Gives the connection the SQL functions that the rest of these, and the migrations, need. */
void store_add_functions(struct store *store);
/* Screens one result, or with 0 all. */
bool store_screen(struct store *store, int64_t result_id, struct error *err);

/* [{"owner", "job", "target", "problem", "results", "withheld", "examiner"}], the most pressing first.
 * "results" has the ids of those with that job, target and problem. "target" is a hash, and "examiner" a
 * queued job that examines them, or null. Those whose job is gone are left out. */
json_t *store_unexamined(struct store *store, struct error *err);
/* The id of the result under `key` if it is unexamined, or else 0. */
bool store_find_unexamined(struct store *store, const struct result_key *key, int64_t *id, struct error *err);
/* Notes on those of `ids` that are still unexamined why that is. */
/* A baseline that does not build, or does not give what its job expects, is not the program that was tuned:
 * hone 0.1 left the driver's flags out of the key. Such a result is no drop-in. */
bool store_set_obstacle(struct store *store, const json_t *ids, const struct error *obstacle,
                        struct error *err);
/* Lets a result stand as it is, now examined. Of `found`, takes the bits, `drop_in` and `tolerance`. */
bool store_set_examined(struct store *store, int64_t id, const struct result_row *found, struct error *err);
/* Applications then build its variants from their source or module. */
bool store_drop_binaries(struct store *store, int64_t id, struct error *err);

/* The enum screening of the row of `result`, and what follows from it. */
#define SQL_SCREENING                                                                                  \
    "(SELECT ifnull(max(screen(j.document, s.files, v.config, v.assumptions, v.launch, v.source)), 0)" \
    " FROM main.variant v LEFT JOIN job j ON j.id = result.job_id"                                     \
    " LEFT JOIN source s ON s.id = j.source_id WHERE v.result_id = result.id)"
#define SQL_IS_DROP_IN " IN (0, 2)"
#define SQL_IS_UNEXAMINED " >= 2"
#define SQL_IS_WITHHELD " = 4"
#define SQL_SCREENED_COLUMNS                                                     \
    SQL_SCREENING SQL_IS_DROP_IN " AS drop_in, " SQL_SCREENING SQL_IS_UNEXAMINED \
                                 " AS unexamined, " SQL_SCREENING SQL_IS_WITHHELD " AS withheld"

/* An SQL expression on the result `r`: why it is not served, or NULL. */
#define SQL_WHY_WITHHELD                                                                                 \
    "iif(r.withheld, 'tuned by an earlier hone, with a change that may be unsafe, and ' || CASE"         \
    " WHEN r.job_id IS NULL THEN 'its job is gone, so it cannot be examined: tune it again'"             \
    " WHEN r.obstacle IS NOT NULL THEN 'it could not be examined (' || r.obstacle || '): tune it again'" \
    " ELSE 'not served until a daemon with that device has examined it' END, NULL)"
