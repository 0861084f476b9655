#include "common/store/results.h"

#include "common/base/hash.h"
#include "common/store/sql.h"

#define WHERE_KEY " WHERE owner = ? AND key = ? AND target_id = ? AND problem = ? AND reads_parameters = ?"
#define KEY_TYPES "isiji"
#define KEY_VALUES(k) (k)->owner, (k)->key, (k)->target_id, (k)->problem, (int64_t)(k)->reads_parameters

void result_row_clear(struct result_row *result)
{
    for (size_t i = 0; i < result->variant_count; i++) {
        json_decref(result->variants[i].config);
        json_decref(result->variants[i].assumptions);
        json_decref(result->variants[i].launch);
        free(result->variants[i].source);
    }
    json_decref(result->changes);
    *result = (struct result_row){0};
}

bool store_drop_result(struct store *store, const struct result_key *key, struct error *err)
{
    return sql_run(store, err, "DELETE FROM result" WHERE_KEY, KEY_TYPES, KEY_VALUES(key));
}

bool store_put_result(struct store *store, const struct result_row *result, struct error *err)
{
    if (!store_drop_result(store, &result->key, err) ||
        !sql_run(store, err,
                 "INSERT INTO result (owner, key, target_id, problem, reads_parameters, shape, kernel_id,"
                 " study_id, job_id, baseline_ms, baseline_spread, best_ms, best_spread, changes,"
                 " confirmed_at)"
                 " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, " SQL_NOW ")",
                 KEY_TYPES "sinnddddJ", KEY_VALUES(&result->key), result->shape, result->kernel_id,
                 result->study_id, result->job_id, result->baseline_ms, result->baseline_spread,
                 result->best_ms, result->best_spread, result->changes))
        return false;
    int64_t id = sqlite3_last_insert_rowid(store->db);
    for (size_t rank = 0; rank < result->variant_count; rank++) {
        const struct variant_row *variant = &result->variants[rank];
        struct hash checksum = {0};
        if (variant->binary)
            checksum = hash_bytes(variant->binary->data, variant->binary->size);
        if (!sql_run(
                store, err,
                "INSERT INTO variant (place, result_id, rank, config, assumptions, launch, load_ms,"
                " checksum, source, binary) VALUES (4 * ?1 + ?2, ?1, ?2, ?, ?, ?, ?, nullif(?, ''), ?, ?)",
                "iijJJdssb", id, (int64_t)rank, variant->config, variant->assumptions, variant->launch,
                variant->load_ms, checksum.hex, variant->source, variant->binary))
            return false;
    }
    return true;
}

json_t *store_result_configs(struct store *store, const struct result_key *key, struct error *err)
{
    return sql_objects(store, err,
                       "SELECT config AS 'config:json' FROM result JOIN variant ON result_id = id" WHERE_KEY
                       " ORDER BY rank",
                       KEY_TYPES, KEY_VALUES(key));
}
