/* A run's options, and its private folder with the ledger in it. */
#include "client/cli/run/run.h"
#include "common/base/file.h"

#include <dirent.h>
#include <inttypes.h>
#include <signal.h>
#include <time.h>

#define RUN_PREFIX ".run-"
enum { DEFAULT_CAPTURE_MIB = 1024, MOST_CAPTURE_MIB = 1 << 30, STARTING_SECONDS = 60 };

static void sweep(const char *parent)
{
    DIR *dir = opendir(parent);
    for (const struct dirent *entry; dir && (entry = readdir(dir));) {
        AUTO(free) char *path = path_join(parent, entry->d_name);
        struct stat status;
        if (str_starts(entry->d_name, RUN_PREFIX) && lstat(path, &status) == 0 &&
            status.st_mtime < time(NULL) - STARTING_SECONDS && ledger_is_abandoned(path))
            folder_remove(path);
    }
    if (dir)
        closedir(dir);
}

/* The caller frees. */
static char *join_patterns(const struct invocation *invocation, const char *option)
{
    const json_t *list = json_object_get(invocation->options, option);
    AUTO_BUF patterns = {0};
    for (size_t i = 0; i < json_array_size(list); i++)
        buf_printf(&patterns, "%s%s", i ? "," : "", json_string_value(json_array_get(list, i)));
    return str_dup(buf_text(&patterns));
}

static bool check_patterns(const struct invocation *invocation, const char *option, struct error *err)
{
    AUTO(free) char *patterns = join_patterns(invocation, option);
    if (json_object_get(invocation->options, option) && !patterns[strspn(patterns, ",")])
        return FAIL(err, ERR_USAGE, "--%s needs a kernel's name, or a pattern such as 'blur*'", option);
    return strlen(patterns) < LEDGER_PATTERNS ||
           FAIL(err, ERR_USAGE, "--%s: the names take more than %d bytes: use a pattern such as 'blur*'",
                option, LEDGER_PATTERNS - 1);
}

bool run_take_options(struct run *run, const struct invocation *invocation, struct error *err)
{
    const char *text = json_get_text(invocation->options, "tolerance");
    run->is_quiet = json_get_bool(invocation->options, "quiet");
    run->tolerance = tolerance_from_text(text);
    if (text && !run->tolerance)
        return FAIL(err, ERR_USAGE, "--tolerance: \"%s\" is not a number above 0 and below 1", text);
    return check_patterns(invocation, "only", err) && check_patterns(invocation, "skip", err);
}

static void set_ledger(struct ledger *ledger, const struct run *run, const struct invocation *invocation,
                       unsigned mode)
{
    int64_t mib = json_get_int(invocation->options, "max-capture");
    ledger->most_bytes = (uint64_t)(mib ? MIN(mib, MOST_CAPTURE_MIB) : DEFAULT_CAPTURE_MIB) << 20;
    ledger->serve = mode & RUN_SERVE;
    ledger->watch = mode & RUN_WATCH;
    ledger->capture = mode & RUN_CAPTURE;
    ledger->times_all = mode & RUN_TIME_ALL;
    AUTO(free) char *only = join_patterns(invocation, "only"), *skip = join_patterns(invocation, "skip");
    snprintf(ledger->only, sizeof ledger->only, "%s", only);
    snprintf(ledger->skip, sizeof ledger->skip, "%s", skip);
    AUTO(free) char *stamp = str_format(HONE_VERSION_TEXT " %a %" PRIu64, run->tolerance, ledger->most_bytes);
    ledger->stamp = (uint32_t)hash_short(stamp, strlen(stamp)) | 1;
}

bool run_prepare(struct run *run, const struct invocation *invocation, const char *parent, unsigned mode,
                 struct error *err)
{
    if (!folder_make(parent, err))
        return false;
    /* The program may change its working folder. */
    AUTO(free) char *real = realpath(parent, NULL);
    AUTO(free) char *folder = real ? path_join(real, RUN_PREFIX "XXXXXX") : NULL;
    if (!folder || !mkdtemp(folder))
        return FAIL_ERRNO(err, parent);
    sweep(real);
    run->folder = TAKE(folder);
    sighandler_t on_large_file = signal(SIGXFSZ, SIG_IGN);
    run->ledger = ledger_create(run->folder, &run->lock, err);
    signal(SIGXFSZ, on_large_file);
    if (run->ledger)
        set_ledger(run->ledger, run, invocation, mode);
    return run->ledger;
}

void run_clear(struct run *run)
{
    ledger_close(run->ledger);
    if (run->folder) {
        folder_remove(run->folder);
        fd_close_at(&run->lock);
    }
    free(run->folder);
}
