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
        {"Download", query_download},
    };
    for (size_t i = 0; i < COUNT(queries); i++)
        if (str_eq(queries[i].name, method))
            return queries[i].answer;
    return NULL;
}

json_t *query_run(query_answer *answer, const struct query *query, struct error *err)
{
    AUTO(sql_snapshot_end) struct store *snapshot = sql_snapshot(query->store, err);
    return snapshot ? answer(query, err) : NULL;
}
