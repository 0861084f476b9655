/* The Variants method, for the layer, which has a kernel's source and launches but not its job. Its program
 * did not ask for hone, so it gets only drop-ins. The work is bounded however many results the kernel has. */
#include "common/base/sort.h"
#include "common/store/queries.h"
#include "common/store/reports.h"
#include "common/store/sql.h"
#include "common/variant/config.h"
#include "common/variant/fixed.h"
#include "common/variant/launch.h"

enum { MOST_FOR_SIZE = 4, MOST_BROAD = 8, MOST_ATTACHED_BYTES = 16 << 20 };

struct asked {
    const struct query *query;
    const char *key, *target;
    double tolerance;
    uint64_t limits[LIMIT_COUNT];

    struct chosen {
        int64_t owner, id;
    } chosen[KERNEL_MAX_RESULTS];
    size_t count;
    bool has_more;
};

/* A published one is left out where a lookup would find the caller's own in its place. */
#define DROP_INS                                                                                          \
    "SELECT id FROM result r WHERE key = ?1 AND owner = ?2"                                               \
    " AND target_id = (SELECT id FROM target WHERE hash = ?3) AND drop_in AND NOT reads_parameters"       \
    " AND tolerance <= ?4 AND job_id IS NOT NULL AND (owner = ?5 OR NOT EXISTS (SELECT 1 FROM result own" \
    "  WHERE (own.key, own.owner, own.target_id, own.problem, own.reads_parameters, own.shape)"           \
    "  = (?1, ?5, r.target_id, r.problem, 0, r.shape) AND NOT own.withheld))"
#define DROP_INS_VALUES(asked, owner) \
    (asked)->key, owner, (asked)->target, (asked)->tolerance, (asked)->query->caller

static bool is_chosen(const struct asked *asked, int64_t id)
{
    for (size_t i = 0; i < asked->count; i++)
        if (asked->chosen[i].id == id)
            return true;
    return false;
}

/* Adds the rows' results until `most` are chosen. */
static bool choose_rows(struct asked *asked, int64_t owner, struct rows *rows, size_t most, struct error *err)
{
    while (rows_next(rows)) {
        if (is_chosen(asked, row_int(rows, 0)))
            continue;
        asked->has_more |= asked->count == KERNEL_MAX_RESULTS;
        if (asked->count >= most)
            break;
        asked->chosen[asked->count++] = (struct chosen){owner, row_int(rows, 0)};
    }
    return rows_ok(rows, err);
}

static bool choose_for_size(struct asked *asked, int64_t owner, struct error *err)
{
    AUTO_ROWS rows =
        sql_query(asked->query->store, DROP_INS " AND global = ?6 ORDER BY id DESC", "sisdiJ",
                  DROP_INS_VALUES(asked, owner), json_object_get(asked->query->parameters, "global"));
    return choose_rows(asked, owner, &rows, MOST_FOR_SIZE, err);
}

static bool choose_broadest(struct asked *asked, int64_t owner, size_t most, struct error *err)
{
    AUTO_ROWS rows =
        sql_query(asked->query->store, DROP_INS " AND breadth > 0 ORDER BY breadth DESC, id DESC", "sisdi",
                  DROP_INS_VALUES(asked, owner));
    return choose_rows(asked, owner, &rows, most, err);
}

static bool choose_latest(struct asked *asked, int64_t owner, struct error *err)
{
    AUTO_ROWS rows =
        sql_query(asked->query->store, DROP_INS " ORDER BY id DESC", "sisdi", DROP_INS_VALUES(asked, owner));
    return choose_rows(asked, owner, &rows, KERNEL_MAX_RESULTS, err);
}

static int own_and_latest_first(const void *left, const void *right)
{
    const struct chosen *a = left, *b = right;
    return a->owner != b->owner ? ORDER(b->owner, a->owner) : ORDER(b->id, a->id);
}

static bool choose_results(struct asked *asked, struct error *err)
{
    int64_t caller = asked->query->caller;
    if (!choose_for_size(asked, caller, err) || !choose_for_size(asked, OWNER_EVERYONE, err))
        return false;
    size_t most = asked->count + MOST_BROAD;
    if (!choose_broadest(asked, caller, most, err) || !choose_broadest(asked, OWNER_EVERYONE, most, err) ||
        !choose_latest(asked, caller, err) || !choose_latest(asked, OWNER_EVERYONE, err))
        return false;
    qsort(asked->chosen, asked->count, sizeof *asked->chosen, own_and_latest_first);
    return true;
}

/* A macro's baseline is only the job's word for what the program built. */
static bool tunes_macros(const struct job *job)
{
    for (size_t i = 0; i < job->parameter_count; i++)
        if (!str_starts(job->parameters[i].name, LOCAL_PARAMETER))
            return true;
    return false;
}

/* NULL if the job gives no launch for that scope. */
static json_t *describe_launch(const struct job *job, const struct scope *scope)
{
    AUTO_ARENA arena = {0};
    struct fixed_launch launch;
    struct error ignored;
    return fixed_launch_of_job(&arena, job, scope, &launch, &ignored)
               ? fixed_launch_to_json(&launch, kernel_args_of_job(job))
               : NULL;
}

/* Adds to a variant what follows from its config, and takes that away. */
static void describe_variant(const struct job *job, const struct scope *baseline, json_t *variant)
{
    AUTO(free) struct scope *scope = scope_dup(baseline, job);
    scope_set_config(scope, job, json_object_get(variant, "config"));
    const json_t *overrides = json_object_get(variant, "overrides");
    AUTO(free) char *jobs = job_build_options(job, scope), *options = variant_options(jobs, overrides),
                    *load_options = variant_options(job->options, overrides);
    json_object_update_new(variant,
                           JSON("{s:o, s:o, s:o*}", "options", json_from_text(options), "load_options",
                                json_from_text(load_options), "original",
                                json_get_bool(variant, "any_size") ? NULL : describe_launch(job, scope)));
    json_object_del(variant, "config");
}

static bool attach_binary(const struct query *query, int64_t result, json_t *variant, struct error *err)
{
    struct buf *attached = query->attached;
    AUTO_ROWS rows = sql_query(
        query->store,
        "SELECT binary FROM variant WHERE result_id = ? AND rank = ? AND length(binary) BETWEEN 1 AND ?",
        "iii", result, json_get_int(variant, "rank"), (int64_t)(MOST_ATTACHED_BYTES - attached->size));
    if (rows_next(&rows)) {
        const void *bytes = sqlite3_column_blob(rows.statement, 0);
        size_t size = sqlite3_column_bytes(rows.statement, 0);
        json_object_set_new(variant, "binary_at",
                            JSON("[I, I]", (json_int_t)attached->size, (json_int_t)size));
        buf_add(attached, bytes, size);
    }
    return rows_ok(&rows, err);
}

static json_t *list_variants(const struct query *query, int64_t result, const struct job *job,
                             const struct scope *baseline, struct error *err)
{
    AUTO_JSON *variants = sql_objects(
        query->store, err,
        "SELECT rank, any_size AS 'any_size:bool', config AS 'config:json', assumptions AS "
        "'assumptions:json',"
        " overrides AS 'overrides:json', v.bits, typeof(source) = 'text' AS 'has_source:bool',"
        " iif(?3 AND checksum IS NULL, source, NULL) AS source, checksum"
        " FROM result r JOIN variant v ON v.result_id = r.id WHERE r.id = ?1 AND " SQL_WHY_WITHDRAWN(
            "?2") " IS NULL"
                  " AND rank < (SELECT max(rank) FROM variant WHERE result_id = ?1) ORDER BY rank",
        "iii", result, query->caller,
        (int64_t)(query->attached && query->attached->size < MOST_ATTACHED_BYTES));
    for (size_t i = 0; i < json_array_size(variants); i++) {
        describe_variant(job, baseline, json_array_get(variants, i));
        if (query->attached && !attach_binary(query, result, json_array_get(variants, i), err))
            return NULL;
    }
    return TAKE(variants);
}

/* What tuning left out of its checks, the watch must leave out too. */
static json_t *describe_args(const struct job *job, const json_t *left_out)
{
    json_t *args = kernel_args_to_json(kernel_args_of_job(job));
    for (size_t i = 0; i < job->arg_count; i++) {
        json_t *arg = json_array_get(args, i);
        if (json_array_holds(left_out, json_object_get(arg, "name")))
            json_object_set_new(arg, "check", json_string("scratch"));
    }
    return args;
}

/* Appends nothing for a result that a program cannot be served. */
static bool add_result(const struct asked *asked, int64_t id, json_t *results, struct error *err)
{
    const struct query *query = asked->query;
    AUTO_JSON *rows = sql_objects(query->store, err,
                                  "SELECT r.id, baseline_ms, baseline_ms / best_ms AS speedup, unfinished "
                                  "AND r.owner = ?2 AS 'unfinished:bool',"
                                  " silent AS 'silent:bool', tolerance, ranged AS 'ranged:json', problem AS "
                                  "'problem:json', left_out AS 'left_out:json', document AS 'job:json'"
                                  " FROM result r JOIN job j ON j.id = r.job_id WHERE r.id = ?1",
                                  "ii", id, query->caller);
    json_t *result = json_array_get(rows, 0);
    struct error ignored;
    struct scope baseline;
    AUTO(job_free) struct job *job =
        result ? job_from_json("", json_object_get(result, "job"), NULL, &ignored) : NULL;
    if (!job || tunes_macros(job) ||
        !scope_init(&baseline, job, json_object_get(result, "problem"), asked->limits, &ignored))
        return rows;
    AUTO_JSON *problem = describe_launch(job, &baseline);
    if (!problem)
        return true;
    AUTO_JSON *variants = list_variants(query, id, job, &baseline, err);
    AUTO_JSON *raced = variants ? store_raced(query->store, id, query->caller, err) : NULL;
    if (!raced)
        return false;
    json_t *args = describe_args(job, json_object_get(result, "left_out"));
    json_object_del(result, "left_out");
    json_object_del(result, "job");
    json_object_update_new(result,
                           JSON("{s:b, s:o, s:o, s:o, s:O, s:O, s:O}", "exact", job->exact,
                                "relative_tolerance", json_from_number(job->relative_tolerance),
                                "absolute_tolerance", json_from_number(job->absolute_tolerance), "args", args,
                                "problem", problem, "raced", raced, "variants", variants));
    json_array_append(results, result);
    return true;
}

json_t *query_variants(const struct query *query, struct error *err)
{
    struct asked asked = {query};
    if (!query_read_kernel(query, &asked.key, &asked.target, &asked.tolerance, err) ||
        !choose_results(&asked, err))
        return NULL;
    for (size_t i = 0; i < LIMIT_COUNT; i++)
        asked.limits[i] = json_get_int(json_object_get(query->parameters, "limits"), device_limit_names[i]);
    AUTO_JSON *results = json_array();
    for (size_t i = 0; i < asked.count; i++)
        if (!add_result(&asked, asked.chosen[i].id, results, err))
            return NULL;
    AUTO_JSON *memos = sql_objects(
        query->store, err, "SELECT notes AS 'memo:json' FROM memo WHERE owner = ? AND key = ? AND target = ?",
        "iss", query->caller, asked.key, asked.target);
    if (!memos)
        return NULL;
    return JSON("{s:O, s:b, s:O*}", "results", results, "more", asked.has_more, "memo",
                json_object_get(json_array_get(memos, 0), "memo"));
}
