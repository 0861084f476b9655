/* The socket's methods that only read. The daemon answers them from here, and so does a client while its own
 * daemon is down. schema/org.hone.varlink describes their parameters and replies. */
#pragma once

#include "common/store/store.h"

struct query {
    struct store *store;
    int64_t caller; /* sees their own rows and the published ones, and no others */
    const json_t *parameters;
    struct buf *attached; /* for the reply; NULL if the caller cannot take attachments */
};

typedef json_t *query_answer(const struct query *query, struct error *err);

/* NULL if the method is not one of these. */
query_answer *query_find(const char *method);
/* Answers from one state of the database, whatever is committed meanwhile. */
json_t *query_run(query_answer *answer, const struct query *query, struct error *err);

/* The parameters that Variants and Documents share. */
bool query_read_kernel(const struct query *query, const char **key, const char **target, double *tolerance,
                       struct error *err);

query_answer query_lookup, query_variants, query_documents;
query_answer query_jobs, query_list, query_show, query_studies, query_trials, query_submission,
    query_download;
