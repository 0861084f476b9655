#include "common/store/results.h"

#include "common/base/hash.h"
#include "common/store/released.h"
#include "common/store/sql.h"

#include <assert.h>

#define WHERE_KEY                                                                                            \
    " WHERE owner = ? AND key = ? AND target_id = ? AND problem = ? AND reads_parameters = ? AND objective " \
    "= ?"
#define KEY_TYPES "isijis"
#define KEY_VALUES(k)                                                                   \
    (k)->owner, (k)->key, (k)->target_id, (k)->problem, (int64_t)(k)->reads_parameters, \
        objective_names[(k)->objective]

void result_row_clear(struct result_row *result)
{
    for (size_t i = 0; i < result->variant_count; i++) {
        json_decref(result->variants[i].config);
        json_decref(result->variants[i].assumptions);
        json_decref(result->variants[i].overrides);
        json_decref(result->variants[i].launch);
        free(result->variants[i].source);
    }
    json_decref(result->changes);
    json_decref(result->left_out);
    json_decref(result->ranged);
    json_decref(result->raced);
    *result = (struct result_row){0};
}

bool store_drop_result(struct store *store, const struct result_key *key, struct error *err)
{
    return sql_run(store, err, "DELETE FROM result" WHERE_KEY, KEY_TYPES, KEY_VALUES(key));
}

static bool put_variant(struct store *store, int64_t result_id, size_t rank,
                        const struct variant_row *variant, struct error *err)
{
    struct hash checksum = {0};
    if (variant->binary)
        checksum = hash_bytes(variant->binary->data, variant->binary->size);
    AUTO_JSON *overrides =
        variant->overrides ? json_incref(variant->overrides) : released_overrides(variant->config);
    return sql_run(
        store, err,
        "INSERT INTO variant (result_id, rank, config, assumptions, overrides, bits, for_release, launch,"
        " load_ms, checksum, source, binary, any_size)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, nullif(?, ''), ?, ?, ?)",
        "iijJJsiJdssbi", result_id, (int64_t)rank, variant->config, variant->assumptions, overrides,
        bits_name(variant->bits),
        (int64_t)released_can_launch(variant->config, overrides, variant->assumptions), variant->launch,
        variant->load_ms, checksum.hex, variant->source, variant->binary, (int64_t)variant->any_size);
}

static bool put_raced(struct store *store, int64_t owner, int64_t result_id, const json_t *row,
                      struct error *err)
{
    return sql_run(store, err,
                   "INSERT INTO raced (result_id, watcher, class, rank, speedup) VALUES (?, ?, ?, ?, ?)"
                   " ON CONFLICT DO UPDATE SET speedup = min(speedup, excluded.speedup)",
                   "iijid", result_id, json_get_bool(row, "watched") ? owner : OWNER_EVERYONE,
                   json_object_get(row, "class"), json_get_int(row, "rank"), json_get_number(row, "speedup"));
}

static bool index_result(struct store *store, int64_t id, struct error *err)
{
    return sql_run(store, err,
                   "UPDATE result SET global = " SQL_BASELINE_GLOBAL ","
                   " breadth = (SELECT count(DISTINCT class) FROM raced JOIN variant USING (result_id, rank)"
                   "  WHERE result_id = ?1 AND watcher = -1 AND any_size AND speedup > 1) WHERE id = ?1",
                   "i", id);
}

bool store_put_result(struct store *store, const struct result_row *result, struct error *err)
{
    assert(result->variant_count && result->variant_count <= RESULT_MAX_VARIANTS);
    /* A program that knows nothing of hone has not asked to trade its time for energy. */
    bool is_drop_in = result->drop_in && result->key.objective == OBJECTIVE_TIME;
    if (!store_drop_result(store, &result->key, err) ||
        !sql_run(store, err,
                 "INSERT INTO result (owner, key, target_id, problem, reads_parameters, objective, shape,"
                 " kernel_id, study_id, job_id, baseline_ms, baseline_spread, best_ms, best_spread, changes,"
                 " bits, drop_in, tolerance, unfinished, silent, ranged, left_out, baseline_joules,"
                 " best_joules, confirmed_at)"
                 " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ifnull(?, '[]'),"
                 " ifnull(?, '[]'), nullif(?, 0), nullif(?, 0), " SQL_NOW ")",
                 KEY_TYPES "sinnddddJsidiiJJdd", KEY_VALUES(&result->key), result->shape, result->kernel_id,
                 result->study_id, result->job_id, result->baseline_ms, result->baseline_spread,
                 result->best_ms, result->best_spread, result->changes, bits_name(result->bits),
                 (int64_t)is_drop_in, result->tolerance, (int64_t)result->unfinished,
                 (int64_t)result->is_silent, result->ranged, result->left_out, result->baseline_joules,
                 result->best_joules))
        return false;
    int64_t id = sqlite3_last_insert_rowid(store->db);
    for (size_t rank = 0; rank < result->variant_count; rank++)
        if (!put_variant(store, id, rank, &result->variants[rank], err))
            return false;
    for (size_t i = 0; i < json_array_size(result->raced); i++)
        if (!put_raced(store, result->key.owner, id, json_array_get(result->raced, i), err))
            return false;
    return index_result(store, id, err);
}

#define SELECT_CONFIGS                                                                 \
    "SELECT config AS 'config:json', json_extract(launch, '$.config') AS 'whole:json'" \
    " FROM result JOIN variant ON result_id = id"

json_t *store_result_configs(struct store *store, const struct result_key *key, struct error *err)
{
    return sql_objects(store, err, SELECT_CONFIGS WHERE_KEY " ORDER BY rank", KEY_TYPES, KEY_VALUES(key));
}

json_t *store_kindred_configs(struct store *store, int64_t id, const struct result_key *key,
                              struct error *err)
{
    return sql_objects(store, err,
                       SELECT_CONFIGS
                       " WHERE id = ? AND owner IN (?, -1) AND key = ? AND target_id = ? ORDER BY rank",
                       "iisi", id, key->owner, key->key, key->target_id);
}
