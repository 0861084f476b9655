#include "common/store/documents.h"

#include "common/store/sql.h"

enum { MOST_DOCUMENTS = 256 };

json_t *query_documents(const struct query *query, struct error *err)
{
    const char *key = json_get_text(query->parameters, "key");
    const char *target = json_get_text(query->parameters, "target");
    if (!key || !target) {
        error_set(err, ERR_USAGE, "parameters: a key and a target are needed");
        return NULL;
    }
    json_t *results =
        sql_objects(query->store, err,
                    "SELECT j.document AS 'job:json', r.problem AS 'problem:json'"
                    " FROM result r JOIN job j ON j.id = r.job_id JOIN target t ON t.id = r.target_id"
                    " WHERE r.key = ?1 AND r.owner IN (?2, -1) AND t.hash = ?3 AND NOT r.reads_parameters"
                    " ORDER BY r.owner DESC, r.id DESC LIMIT ?4",
                    "sisi", key, query->caller, target, (int64_t)MOST_DOCUMENTS);
    return results ? JSON("{s:o}", "results", results) : NULL;
}
