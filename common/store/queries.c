#include "common/store/queries.h"

#include "common/store/sql.h"

query_answer *query_find(const char *method)
{
    static const struct {
        const char *name;
        query_answer *answer;
    } queries[] = {
        {"Lookup", query_lookup},       {"List", query_list},
        {"Jobs", query_jobs},           {"Show", query_show},
        {"Documents", query_documents}, {"Studies", query_studies},
        {"Trials", query_trials},       {"Submission", query_submission},
        {"Download", query_download},   {"Variants", query_variants},
    };
    for (size_t i = 0; i < COUNT(queries); i++)
        if (str_eq(queries[i].name, method))
            return queries[i].answer;
    return NULL;
}

bool query_read_kernel(const struct query *query, const char **key, const char **target, double *tolerance,
                       struct error *err)
{
    const json_t *given = json_object_get(query->parameters, "tolerance");
    *key = json_get_text(query->parameters, "key");
    *target = json_get_text(query->parameters, "target");
    *tolerance = json_number_value(given);
    if (given && !json_is_null(given) && !(json_is_number(given) && *tolerance >= 0))
        return FAIL(err, ERR_USAGE, "tolerance: must be a number from 0 up");
    return (*key && *target) || FAIL(err, ERR_USAGE, "parameters: a key and a target are needed");
}

json_t *query_run(query_answer *answer, const struct query *query, struct error *err)
{
    AUTO(sql_snapshot_end) struct store *snapshot = sql_snapshot(query->store, err);
    return snapshot ? answer(query, err) : NULL;
}
