#include "common/store/queries.h"

#include "common/store/documents.h"
#include "common/store/sql.h"

enum { JOBS_LISTED = 100 };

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

json_t *query_jobs(const struct query *query, struct error *err)
{
    json_t *jobs = sql_objects(
        query->store, err,
        "SELECT j.id, j.name, k.name AS kernel, j.state, j.error, j.message, j.submitted_at, j.finished_at,"
        " json_extract(j.settings, '$.cause') AS cause,"
        " (SELECT count(*) FROM trial WHERE job_id = j.id AND stage = 'search' AND outcome <> 'running') AS "
        "trials"
        " FROM job j JOIN kernel k ON k.id = j.kernel_id WHERE j.owner = ?1 AND (j.id = ?2 OR (?2 IS NULL AND"
        " (j.state = 'queued' OR j.id IN (SELECT id FROM job WHERE owner = ?1 ORDER BY id DESC LIMIT ?3))))"
        " ORDER BY j.id",
        "ini", query->caller, json_get_int(query->parameters, "id"), (int64_t)JOBS_LISTED);
    return jobs ? JSON("{s:o}", "jobs", jobs) : NULL;
}
