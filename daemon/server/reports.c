/* The Report method, by which `hone run` carries what one run found over to the next. */
#include "common/store/reports.h"
#include "common/base/hash.h"
#include "daemon/runtime/db.h"
#include "daemon/server/forms.h"
#include "daemon/server/methods.h"

enum { MAX_ROWS = 4096, MAX_NAME_BYTES = 1024 };

static bool check_timed(const json_t *row, struct error *err)
{
    return has_form(row, err, "{s:I}", "result") && check_raced(row, err);
}

static bool check_withdrawal(const json_t *row, struct error *err)
{
    return has_form(row, err, "{s:I, s:I, s:s}", "result", "rank", "reason");
}

static bool check_memo(const json_t *row, struct error *err)
{
    if (!has_form(row, err, "{s:s, s:s, s:s}", "key", "target", "kernel"))
        return false;
    if (!hash_is_valid(json_get_text(row, "key")) || !hash_is_valid(json_get_text(row, "target")))
        return FAIL(err, ERR_USAGE, "its key and its target must be hashes");
    const json_t *memo = json_object_get(row, "memo");
    if (!memo || json_is_null(memo))
        return true;
    if (!json_is_object(memo))
        return FAIL(err, ERR_USAGE, "memo: must be an object, or null to remove it");
    AUTO(free) char *text = json_compact(memo);
    return (strlen(text) <= REPORT_MAX_MEMO_BYTES &&
            strlen(json_get_text(row, "kernel")) <= MAX_NAME_BYTES) ||
           FAIL(err, ERR_LIMIT, "a memo may have %d KiB, and its kernel's name %d bytes",
                REPORT_MAX_MEMO_BYTES >> 10, MAX_NAME_BYTES);
}

static bool check_list(const json_t *report, const char *key, check_item *check, struct error *err)
{
    const json_t *list = json_object_get(report, key);
    if (list && !json_is_null(list) && !json_is_array(list))
        return FAIL(err, ERR_USAGE, "%s: must be a list", key);
    if (json_array_size(list) > MAX_ROWS)
        return FAIL(err, ERR_LIMIT, "%s: has more than %d entries: report them in parts", key, MAX_ROWS);
    return check_each(report, key, check, err);
}

struct writing {
    const struct call *call;
    struct error *err;
    bool ok;
};

static void write_now(void *argument)
{
    struct writing *writing = argument;
    writing->ok =
        store_report(db_writer(), writing->call->peer->uid, writing->call->parameters, writing->err);
}

static bool write_off_the_loop(const struct call *call, struct error *err)
{
    struct writing writing = {call, err};
    fiber_offload(write_now, &writing);
    return writing.ok;
}

json_t *method_report(const struct call *call, struct error *err)
{
    const json_t *report = call->parameters;
    bool ok = check_list(report, "raced", check_timed, err) &&
              check_list(report, "withdrawn", check_withdrawal, err) &&
              check_list(report, "memos", check_memo, err) && DB_WRITE(write_off_the_loop(call, err), err);
    return ok ? json_object() : NULL;
}
