/* Opening the database, and bringing its schema up to date. `user_version` counts the migrations applied. */
#include "common/store/sql.h"

#include "common/base/file.h"
#include "common/store/older.h"
#include "common/store/unexamined.h"

#include <errno.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { APPLICATION_ID = 0x686f6e65 /* "hone" */, WRITER_PATIENCE_MS = 3000 };

#define USUAL_MEMORY "PRAGMA cache_size = -2048; PRAGMA temp_store = DEFAULT;"
#define BULK_MEMORY "PRAGMA cache_size = -49152; PRAGMA temp_store = MEMORY;"

enum { RELEASED_SCHEMA = 1 }; /* of hone 0.1 */

static const char *const migrations[] = {
    (const char[]){
#include "001_initial.sql.inc"
    },
    (const char[]){
#include "002_described_variants.sql.inc"
    },
    (const char[]){
#include "003_any_size.sql.inc"
    },
};

static struct store *connect_to(const char *path, int flags, int patience_ms, struct error *err)
{
    AUTO(store_close) struct store *store = NEW(struct store);
    store->path = str_dup(path);
    if (sqlite3_open_v2(path, &store->db, flags | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK) {
        sql_fail(store, err);
        return NULL;
    }
    sqlite3_busy_timeout(store->db, patience_ms);
    store_add_functions(store);
    return TAKE(store);
}

static bool read_version(struct store *store, size_t *out, struct error *err)
{
    int64_t version, application, tables;
    AUTO(sql_snapshot_end) struct store *snapshot = sql_snapshot(store, err);
    if (!snapshot || !sql_int(store, &version, err, "PRAGMA user_version", "") ||
        !sql_int(store, &application, err, "PRAGMA application_id", "") ||
        !sql_int(store, &tables, err, "SELECT count(*) FROM sqlite_master", ""))
        return false;
    if ((size_t)version > COUNT(migrations))
        return FAIL(err, ERR_STORE,
                    "%s: written by a newer hone (schema %lld, this one knows %zu): upgrade hone",
                    store->path, (long long)version, COUNT(migrations));
    if (application != APPLICATION_ID && tables)
        return FAIL(err, ERR_STORE, "%s: another program's database: move it away", store->path);
    *out = version;
    return true;
}

/* In one transaction, so that a reader sees the old schema or the newest. Foreign keys must be off,
 * or replacing a table would delete the rows that refer to it. */
static bool migrate(struct store *store, size_t version, struct error *err)
{
    if (version == COUNT(migrations))
        return true;
    if (!sql_script(store, "PRAGMA foreign_keys = OFF; BEGIN IMMEDIATE", err))
        return false;
    for (size_t i = version; i < COUNT(migrations); i++)
        if (!sql_script(store, migrations[i], err))
            return false;
    AUTO(free) char *end = str_format("PRAGMA user_version = %zu; PRAGMA application_id = %d; COMMIT",
                                      COUNT(migrations), APPLICATION_ID);
    return (version != RELEASED_SCHEMA || store_screen(store, 0, err)) && sql_script(store, end, err);
}

static bool check_local(const char *path, struct error *err)
{
    static const struct {
        uint32_t magic;
        const char *name;
    } remote[] = {{0x6969, "NFS"},        {0xff534d42, "CIFS"}, {0xfe534d42, "SMB"},    {0x00c36400, "Ceph"},
                  {0x0bd00bd0, "Lustre"}, {0x47504653, "GPFS"}, {0x19830326, "BeeGFS"}, {0x5346414f, "AFS"}};
    AUTO(free) char *folder = path_folder(path);
    struct statfs system;
    if (statfs(folder, &system) < 0)
        return FAIL_ERRNO(err, folder);
    for (size_t i = 0; i < COUNT(remote); i++)
        if ((uint32_t)system.f_type == remote[i].magic)
            return FAIL(err, ERR_STORE,
                        "%s is on a network filesystem (%s), where SQLite's locks are not safe: "
                        "set HONE_DIR to a folder on a local disk",
                        folder, remote[i].name);
    return true;
}

struct store *store_open_writer(const char *path, struct error *err)
{
    if (!check_local(path, err))
        return NULL;
    AUTO(store_close) struct store *store =
        connect_to(path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, WRITER_PATIENCE_MS, err);
    size_t version;
    if (!store || !read_version(store, &version, err))
        return NULL;
    /* Without this, a reader who cannot write the folder fails once the writer has closed. */
    sqlite3_file_control(store->db, "main", SQLITE_FCNTL_PERSIST_WAL, &(int){1});
    /* Large pages, since a lookup reads its binaries a page at a time; the cache would keep its number of
     * pages, and so grow with them. FULL, since a trial's start must be on disk before it can take the
     * machine down. */
    bool ready = sql_script(store,
                            "PRAGMA page_size = 16384;" USUAL_MEMORY
                            "PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 256;"
                            "PRAGMA journal_size_limit = 8388608; PRAGMA synchronous = FULL",
                            err) &&
                 migrate(store, version, err) && sql_script(store, "PRAGMA foreign_keys = ON", err);
    return ready ? TAKE(store) : NULL;
}

struct store *store_open_reader(const char *path, double patience, struct error *err)
{
    if (access(path, F_OK) < 0) {
        error_set_errno(err, path);
        return NULL;
    }
    AUTO(store_close) struct store *store =
        connect_to(path, SQLITE_OPEN_READONLY, (int)(1e3 * patience), err);
    size_t version;
    /* The pages of a lookup's binaries pass through the cache. A small one stays in the processor's. */
    if (!store || !read_version(store, &version, err) || !sql_script(store, "PRAGMA cache_size = -512", err))
        return NULL;
    if (!version) {
        error_set(err, ERR_NOT_FOUND, "%s: has no tables yet", path);
        return NULL;
    }
    return version == COUNT(migrations) || store_view_as_migrated(store, version, err) ? TAKE(store) : NULL;
}

struct store *store_open_empty(struct error *err)
{
    AUTO(store_close) struct store *store = connect_to(":memory:", SQLITE_OPEN_READWRITE, 0, err);
    return store && migrate(store, 0, err) ? TAKE(store) : NULL;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    for (size_t i = 0; i < store->prepared_count; i++)
        sqlite3_finalize(store->prepared[i].statement);
    sqlite3_close(store->db);
    free(store->prepared);
    free(store->path);
    free(store);
}

bool store_begin(struct store *store, struct error *err)
{
    return sql_run(store, err, "BEGIN IMMEDIATE", "");
}

bool store_commit(struct store *store, struct error *err)
{
    if (sql_run(store, err, "COMMIT", ""))
        return true;
    store_rollback(store);
    return false;
}

void store_rollback(struct store *store)
{
    sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
}

void store_expect_bulk(struct store *store, bool is_bulk)
{
    sqlite3_exec(store->db, is_bulk ? BULK_MEMORY : USUAL_MEMORY, NULL, NULL, NULL);
}

char *store_data_path(const char *folder, int64_t owner, const char *hash)
{
    return str_format("%s/" STORE_DATA_FOLDER "/%lld/%s", folder, (long long)owner, hash);
}
