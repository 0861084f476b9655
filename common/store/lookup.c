/* Finds what to serve for a kernel, target and problem, or why there is nothing. The caller's own result goes
 * before a published one. Whether an offer fits the caller's job is for the client, which has that job. */
#include "common/store/nearest.h"
#include "common/store/packed.h"
#include "common/store/queries.h"
#include "common/store/reports.h"
#include "common/store/sql.h"
#include "common/store/unexamined.h"

#include <math.h>

enum { MAX_KERNELS = 1024, MAX_OFFERS = 8, MAX_DOCUMENTS = 256 };
/* Of the nearest results, only these come with the variants that assume something, each with a binary. */
enum { MAX_GUARDED_OFFERS = 2 };
enum { MAX_NEIGHBOURS_EACH = 1 << 12 };
/* For all the kernels of one call. The bytes leave room under the limit on a message. */
enum { MAX_NEIGHBOURS = 1 << 16, MAX_SERVED_BYTES = 120 << 20 };
/* Enough for most results' variants, so that the reply need not be moved as it grows. */
enum { USUAL_BYTES = 256 << 10 };

#define IN_TARGET " AND r.target_id = (SELECT id FROM target WHERE hash = ?3)"

struct wanted {
    const struct query *query;
    const char *key, *shape, *target;
    const json_t *json, *problem;
    size_t most_neighbours;
    size_t *served_bytes;
};

static struct packed parts_of(const struct rows *rows)
{
    struct packed variant;
    for (int i = 0; i < PART_COUNT; i++) {
        variant.parts[i].data = (char *)sqlite3_column_blob(rows->statement, i);
        variant.parts[i].size = sqlite3_column_bytes(rows->statement, i);
    }
    return variant;
}

static bool count_served(const struct wanted *wanted, const struct packed *variant, struct error *err)
{
    *wanted->served_bytes += packed_size(variant);
    return *wanted->served_bytes <= MAX_SERVED_BYTES ||
           FAIL(err, ERR_LIMIT, "the results come to more than %d MiB: look fewer kernels up at once",
                MAX_SERVED_BYTES >> 20);
}

/* After the packed parts. */
enum {
    COLUMN_LAUNCH = PART_COUNT,
    COLUMN_OVERRIDES,
    COLUMN_BITS,
    COLUMN_RANK,
    COLUMN_FOR_RELEASE,
    COLUMN_IS_LAST,
    COLUMN_ANY_SIZE,
    COLUMN_IS_LEFT_OUT
};

static bool takes_overrides(const struct query *query)
{
    return json_get_bool(query->parameters, "overrides");
}

/* Whether the caller chooses among the variants at each launch, by their assumptions and their races. */
static bool is_guarded(const struct wanted *wanted)
{
    return takes_overrides(wanted->query) && json_get_bool(wanted->json, "guarded");
}

/* A client of hone 0.1 takes three variants, each of which assumes no more than the one before. So of those
 * that it can launch it gets the first, the first that assumes nothing, and the baseline. */
struct released_choice {
    bool has_any, has_plain;
};

static bool choose_for_release(struct released_choice *choice, const struct rows *rows)
{
    bool is_plain = str_eq(row_text(rows, PART_ASSUMPTIONS), "[]");
    bool is_wanted = !choice->has_any || (is_plain && !choice->has_plain) || row_int(rows, COLUMN_IS_LAST);
    if (!is_wanted || !row_int(rows, COLUMN_FOR_RELEASE))
        return false;
    choice->has_any = true;
    choice->has_plain |= is_plain;
    return true;
}

static json_t *details_of(const struct rows *rows)
{
    /* Most are empty, and starting the parser is most of its cost. */
    bool is_empty = str_eq(row_text(rows, COLUMN_OVERRIDES), "{}");
    return JSON("{s:o, s:o, s:I, s:b}", "overrides",
                is_empty ? json_object() : row_json(rows, COLUMN_OVERRIDES), "bits",
                json_from_text(row_text(rows, COLUMN_BITS)), "rank", (json_int_t)row_int(rows, COLUMN_RANK),
                "any_size", (int)row_int(rows, COLUMN_ANY_SIZE));
}

static json_t *listed_variant(const struct rows *rows)
{
    json_t *variant = JSON("{s:o, s:o, s:o, s:o}", "config", row_json(rows, PART_CONFIG), "assumptions",
                           row_json(rows, PART_ASSUMPTIONS), "launch", row_json(rows, COLUMN_LAUNCH),
                           "source", json_from_text(row_text(rows, PART_SOURCE)));
    json_object_update_new(variant, details_of(rows));
    return variant;
}

/* Which of a result's variants an offer has. The SQL has these numbers. */
enum offered { OFFER_ALL = 0, OFFER_PLAIN = 1, OFFER_GUARDED = 2 };

/* SQL expressions on the variant `v` of the result `r`. A plain one can be launched without a guard. */
#define IS_PLAIN "(v.assumptions = '[]' AND NOT instr(v.overrides, '\"args\":'))"
#define IS_FOR_OTHER_SIZES "NOT instr(v.assumptions, '\"kind\":\"launch\"')"
/* A result's first raced class is that of its problem. Some variants are kept only for the other samples. */
#define IS_FOR_OTHER_SAMPLES                                                                               \
    "(v.rank < (SELECT max(rank) FROM variant WHERE result_id = r.id) AND (SELECT NOT EXISTS (SELECT 1 "   \
    "FROM raced x"                                                                                         \
    " WHERE (x.result_id, x.watcher, x.class, x.rank) = (r.id, -1, own.class, v.rank) AND x.speedup >= 1)" \
    " FROM raced own WHERE own.result_id = r.id AND own.watcher = -1 ORDER BY own.id LIMIT 1))"
#define FAILED_SOMEWHERE                                                                              \
    "EXISTS (SELECT 1 FROM trial x CROSS JOIN study s ON s.id = x.study_id WHERE x.config = v.config" \
    " AND x.outcome IN ('wrong', 'crashed') AND s.kernel_id = r.kernel_id AND s.target_id = r.target_id)"

/* Where its variants were raced, for a caller that may run them at other sizes. */
static bool add_ranking(const struct wanted *wanted, int64_t result, json_t *offer, struct error *err)
{
    AUTO_ROWS rows = sql_query(wanted->query->store, "SELECT ranged FROM result WHERE id = ?", "i", result);
    if (!rows_next(&rows))
        return rows_ok(&rows, err);
    json_t *raced = store_raced(wanted->query->store, result, wanted->query->caller, err);
    if (raced)
        json_object_update_new(offer, JSON("{s:o, s:o}", "ranged", row_json(&rows, 0), "raced", raced));
    return raced;
}

/* Into the attachment if the caller takes one, and otherwise as JSON, without binaries. */
static bool add_variants(const struct wanted *wanted, int64_t result, enum offered offered, json_t *offer,
                         struct error *err)
{
    struct buf *attached = wanted->query->attached;
    bool is_released = !takes_overrides(wanted->query);
    AUTO_ROWS rows = sql_query(
        wanted->query->store,
        "SELECT config, assumptions, checksum, iif(?5, NULL, source), iif(?3, binary, NULL), launch, "
        "overrides,"
        " v.bits, rank, for_release, iif(?4, rank = (SELECT max(rank) FROM variant WHERE result_id = ?1), 0),"
        " any_size, " SQL_WHY_WITHDRAWN("?6") " IS NOT NULL OR (NOT ?7 AND " IS_FOR_OTHER_SAMPLES ")"
                                              " FROM result r JOIN variant v ON v.result_id = r.id"
                                              " WHERE r.id = ?1 AND (NOT ?2 OR " IS_PLAIN
                                              " OR (?2 = 2 AND " IS_FOR_OTHER_SIZES
                                              " AND NOT " FAILED_SOMEWHERE "))"
                                              " ORDER BY rank",
        "iiiiiii", result, (int64_t)offered, (int64_t)(attached != NULL), (int64_t)is_released,
        (int64_t)json_get_bool(wanted->json, "binaries_only"), wanted->query->caller,
        (int64_t)is_guarded(wanted));
    size_t start = attached ? attached->size : 0;
    if (attached)
        buf_reserve(attached, USUAL_BYTES);
    AUTO_JSON *list = json_array();
    struct released_choice choice = {0};
    while (rows_next(&rows)) {
        if (row_int(&rows, COLUMN_IS_LEFT_OUT) || (is_released && !choose_for_release(&choice, &rows))) {
            if (row_int(&rows, COLUMN_RANK) == 0)
                json_object_set_new(offer, "speedup", json_null());
            continue;
        }
        struct packed variant = parts_of(&rows);
        if (!count_served(wanted, &variant, err))
            return false;
        if (attached)
            packed_write(&variant, attached);
        json_array_append_new(list, attached ? details_of(&rows) : listed_variant(&rows));
    }
    if (attached)
        json_object_set_new(offer, "variants_at",
                            JSON("[I, I]", (json_int_t)start, (json_int_t)(attached->size - start)));
    json_object_set(offer, attached ? "details" : "variants", list);
    return rows_ok(&rows, err) &&
           (!is_guarded(wanted) || json_array_size(list) < 2 || add_ranking(wanted, result, offer, err));
}

/* Sets the answer's match, and appends an offer of the result, which still lacks its variants. */
static json_t *add_offer(json_t *answer, const char *match, int64_t result, double speedup)
{
    json_t *offer = JSON("{s:I, s:o}", "result", (json_int_t)result, "speedup", json_from_number(speedup));
    json_object_set_new(answer, "match", json_string(match));
    json_array_append_new(json_object_get(answer, "offers"), offer);
    return offer;
}

static bool offer_all(const struct wanted *wanted, json_t *answer, const char *match, int64_t result,
                      double speedup, struct error *err)
{
    return add_variants(wanted, result, OFFER_ALL, add_offer(answer, match, result, speedup), err);
}

/* For one owner at a time: an IN would have SQLite build a table, which takes longer than the search. */
static bool find_exact(const struct wanted *wanted, int64_t owner, json_t *answer, struct error *err)
{
#define EXACT(index)                                                                               \
    "SELECT id, baseline_ms / best_ms, reads_parameters FROM result r" index                       \
    " WHERE key = ?1 AND owner = ?2" IN_TARGET " AND problem = ?4 AND shape = ?5 AND NOT withheld" \
    " ORDER BY reads_parameters DESC"
    struct store *store = wanted->query->store;
    AUTO_ROWS rows = sql_query(store, store->is_viewed ? EXACT("") : EXACT(" INDEXED BY result_to_serve"),
                               "sisjs", wanted->key, owner, wanted->target, wanted->problem, wanted->shape);
#undef EXACT
    while (rows_next(&rows)) {
        if (!row_int(&rows, 2) || json_get_bool(wanted->json, "reads_parameters"))
            return offer_all(wanted, answer, "exact", row_int(&rows, 0), row_number(&rows, 1), err);
        json_object_set_new(answer, "reason",
                            json_string("a faster result is kept for callers that read the "
                                        "parameters which the host sees"));
    }
    return rows_ok(&rows, err);
}

/* `seen` has the plain configs that were offered already. */
static bool offer_if_sound(const struct wanted *wanted, int64_t result, bool guarded, json_t *seen,
                           json_t *answer, struct error *err)
{
    AUTO_ROWS rows = sql_query(
        wanted->query->store,
        "SELECT v.config, " FAILED_SOMEWHERE ", r.problem, EXISTS (SELECT 1 FROM raced WHERE result_id = ?1)"
        " FROM result r JOIN variant v ON v.result_id = r.id WHERE r.id = ?1 AND " IS_PLAIN
        " AND " SQL_WHY_WITHDRAWN("?2") " IS NULL ORDER BY v.rank LIMIT 1",
        "ii", result, wanted->query->caller);
    if (!rows_next(&rows) || row_int(&rows, 1))
        return rows_ok(&rows, err);
    guarded = guarded && row_int(&rows, 3);
    if (!guarded && json_object_get(seen, row_text(&rows, 0)))
        return true;
    json_object_set_new(seen, row_text(&rows, 0), json_true());
    json_t *offer = add_offer(answer, "nearest", result, NAN);
    json_object_set_new(offer, "problem", row_json(&rows, 2));
    return add_variants(wanted, result, guarded ? OFFER_GUARDED : OFFER_PLAIN, offer, err);
}

static bool find_nearest(const struct wanted *wanted, json_t *answer, struct error *err)
{
    struct nearest_question question = {wanted->query->caller, wanted->key,     wanted->shape,
                                        wanted->target,        wanted->problem, wanted->most_neighbours};
    struct neighbours neighbours;
    if (!store_find_nearest(wanted->query->store, &question, &neighbours, err))
        return false;
    const json_t *offers = json_object_get(answer, "offers");
    AUTO_JSON *seen = json_object();
    for (size_t i = 0; i < neighbours.count && json_array_size(offers) < MAX_OFFERS; i++)
        if (!offer_if_sound(wanted, neighbours.at[i].id,
                            is_guarded(wanted) && json_array_size(offers) < MAX_GUARDED_OFFERS, seen, answer,
                            err))
            return false;
    return true;
}

static bool find_borrowed(const struct wanted *wanted, json_t *answer, struct error *err)
{
    AUTO_ROWS rows = sql_query(
        wanted->query->store,
        "SELECT r.id, t.driver FROM target t CROSS JOIN result r ON r.target_id = t.id"
        " WHERE key = ?1 AND owner IN (?2, -1) AND t.hash <> ?3 AND problem = ?4 AND shape = ?5"
        " AND NOT reads_parameters AND t.device = ?6 AND t.compute_units = ?7 AND NOT withheld"
        " ORDER BY r.id DESC",
        "sisjssi", wanted->key, wanted->query->caller, wanted->target, wanted->problem, wanted->shape,
        json_get_text(wanted->json, "device"), json_get_int(wanted->json, "compute_units"));
    if (!rows_next(&rows))
        return rows_ok(&rows, err);
    AUTO(free) char *reason = str_format(
        "the driver changed: tuned under %s, and not yet checked under this one", row_text(&rows, 1));
    json_object_set_new(answer, "reason", json_from_text(reason));
    return offer_all(wanted, answer, "borrowed", row_int(&rows, 0), NAN, err);
}

/* The result that comes closest tells best what is different. */
static bool explain_miss(const struct wanted *wanted, json_t *answer, struct error *err)
{
    AUTO_ROWS rows = sql_query(
        wanted->query->store,
        "SELECT coalesce("
        " (SELECT " SQL_WHY_WITHHELD " FROM result r WHERE key = ?1 AND owner IN (?2, -1)" IN_TARGET
        "  AND problem = ?7 AND shape = ?4 AND withheld),"
        " (SELECT 'tuned only for another problem, such as ' || problem FROM result r"
        "  WHERE key = ?1 AND owner IN (?2, -1)" IN_TARGET " AND shape = ?4),"
        " (SELECT 'the job''s arguments, launch sizes, tolerance or baseline changed since it was tuned'"
        "  FROM result r WHERE key = ?1 AND owner IN (?2, -1)" IN_TARGET
        " AND objective = ifnull(?8, 'time')),"
        " (SELECT 'tuned only for ' || objective || ', and not for ' || ifnull(?8, 'time')"
        "  FROM result r WHERE key = ?1 AND owner IN (?2, -1)" IN_TARGET "),"
        " (SELECT iif(t.device = ?6, 'the driver changed: tuned under ' || t.driver,"
        "  'tuned only on another device, such as ' || t.device)"
        "  FROM result r JOIN target t ON t.id = r.target_id WHERE key = ?1 AND owner IN (?2, -1)),"
        " (SELECT 'tuning is not finished: job ' || j.id || ' is in the queue' FROM job j"
        "  JOIN kernel k ON k.id = j.kernel_id WHERE k.key = ?1 AND k.owner = ?2 AND j.state = 'queued'),"
        " (SELECT 'the source changed since it was tuned, or its file''s name (hone run gives it another),"
        " an included file, the options, the derived macros or the driver''s variables did'"
        "  FROM kernel k JOIN result r ON r.kernel_id = k.id WHERE k.name = ?5 AND r.owner IN (?2, -1)),"
        " 'this kernel has not been tuned')",
        "sissssjs", wanted->key, wanted->query->caller, wanted->target, wanted->shape,
        json_get_text(wanted->json, "name"), json_get_text(wanted->json, "device"), wanted->problem,
        json_get_text(wanted->json, "objective"));
    if (rows_next(&rows))
        json_object_set_new(answer, "reason", json_from_text(row_text(&rows, 0)));
    return rows_ok(&rows, err);
}

static bool answer_one(const struct query *query, size_t index, size_t *served_bytes, json_t *answer,
                       struct error *err)
{
    const json_t *kernels = json_object_get(query->parameters, "kernels"),
                 *json = json_array_get(kernels, index);
    struct wanted wanted = {query,
                            json_get_text(json, "key"),
                            json_get_text(json, "shape"),
                            json_get_text(json, "target"),
                            json,
                            json_object_get(json, "problem"),
                            MIN(MAX_NEIGHBOURS_EACH, MAX_NEIGHBOURS / json_array_size(kernels)),
                            served_bytes};
    if (!wanted.key || !wanted.shape || !wanted.target || !json_is_object(wanted.problem))
        return FAIL(err, ERR_USAGE, "each kernel needs a key, a shape, a target and a problem");
    const json_t *offers = json_object_get(answer, "offers");
    if (!find_exact(&wanted, query->caller, answer, err) ||
        (!json_array_size(offers) && !find_exact(&wanted, OWNER_EVERYONE, answer, err)))
        return false;
    if (json_array_size(offers))
        return true;
    return explain_miss(&wanted, answer, err) &&
           (!json_get_bool(json, "nearest") || find_nearest(&wanted, answer, err)) &&
           (json_array_size(offers) || find_borrowed(&wanted, answer, err));
}

json_t *query_lookup(const struct query *query, struct error *err)
{
    const json_t *kernels = json_object_get(query->parameters, "kernels");
    if (!json_is_array(kernels) || json_array_size(kernels) > MAX_KERNELS) {
        error_set(err, ERR_USAGE, "kernels: must be a list of at most %d", MAX_KERNELS);
        return NULL;
    }
    AUTO_JSON *answers = json_array();
    size_t served_bytes = 0;
    for (size_t i = 0; i < json_array_size(kernels); i++) {
        json_t *answer = JSON("{s:s, s:[]}", "match", "none", "offers");
        json_array_append_new(answers, answer);
        if (!answer_one(query, i, &served_bytes, answer, err))
            return NULL;
    }
    return JSON("{s:O}", "answers", answers);
}

/* For the layer of hone 0.1, which has a kernel's source and launches, but not its job. Its program did not
 * ask for hone, so it gets only drop-ins. A published one is left out where a lookup would find the caller's
 * own in its place. */
json_t *query_documents(const struct query *query, struct error *err)
{
    const char *key, *target;
    double tolerance;
    if (!query_read_kernel(query, &key, &target, &tolerance, err))
        return NULL;
    json_t *results = sql_objects(
        query->store, err,
        "SELECT j.document AS 'job:json', r.problem AS 'problem:json', r.id AS result, r.bits"
        " FROM result r JOIN job j ON j.id = r.job_id JOIN target t ON t.id = r.target_id"
        " WHERE r.key = ?1 AND r.owner IN (?2, -1) AND t.hash = ?3 AND NOT r.reads_parameters"
        " AND r.drop_in AND r.tolerance <= ?5 AND (r.owner = ?2 OR NOT EXISTS (SELECT 1 FROM result own"
        "  WHERE (own.key, own.owner, own.target_id, own.problem, own.reads_parameters, own.shape)"
        "  = (?1, ?2, r.target_id, r.problem, 0, r.shape) AND NOT own.withheld))"
        " ORDER BY r.owner DESC, r.id DESC LIMIT ?4",
        "sisid", key, query->caller, target, (int64_t)MAX_DOCUMENTS, tolerance);
    return results ? JSON("{s:o}", "results", results) : NULL;
}
