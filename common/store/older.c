#include "common/store/older.h"

#include "common/store/sql.h"
#include "common/store/unexamined.h"

#include <assert.h>

/* The columns and tables that each migration adds. */
#define VARIANT_2 ", released_overrides(config) AS overrides, NULL AS bits, 1 AS for_release"
#define RESULT_2 ", NULL AS bits, 0.0 AS tolerance, NULL AS obstacle, " SQL_SCREENED_COLUMNS
#define VARIANT_3 ", 0 AS any_size"
#define RESULT_3                                                                                     \
    ", 0 AS unfinished, 0 AS silent, '[]' AS ranged, 0 AS breadth, problem_scale(problem) AS scale," \
    " " SQL_BASELINE_GLOBAL " AS global, '[]' AS left_out, 'time' AS objective,"                     \
    " NULL AS baseline_joules, NULL AS best_joules"
#define TRIAL_3 ", NULL AS joules"
#define STUDY_3 ", 'time' AS objective"
#define TABLES_3                                                              \
    "CREATE TEMP TABLE raced (id, result_id, watcher, class, rank, speedup);" \
    "CREATE TEMP TABLE withdrawal (owner, key, target_id, config, reason);"   \
    "CREATE TEMP TABLE memo (id, owner, key, target, kernel, notes);"

/* A temporary view hides the table of its name. */
#define VIEW(table, columns) "CREATE TEMP VIEW " table " AS SELECT *" columns " FROM main." table ";"

bool store_view_as_migrated(struct store *store, size_t version, struct error *err)
{
    static const char *const scripts[] = {
        [1] = VIEW("study", STUDY_3) VIEW("trial", ", NULL AS bits" TRIAL_3)
            VIEW("variant", VARIANT_2 VARIANT_3) VIEW("result", RESULT_2 RESULT_3) TABLES_3,
        [2] = VIEW("study", STUDY_3) VIEW("trial", TRIAL_3) VIEW("variant", VARIANT_3)
            VIEW("result", RESULT_3) TABLES_3,
    };
    assert(version && version < COUNT(scripts));
    store->is_viewed = true;
    return sql_script(store, "PRAGMA temp_store = MEMORY", err) && sql_script(store, scripts[version], err);
}
