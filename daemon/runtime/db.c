#include "daemon/runtime/db.h"

#include "daemon/runtime/fiber.h"
#include "daemon/runtime/settings.h"

static struct store *reader, *writer;
static struct lock writing;
static bool is_bulk;

bool db_start(struct error *err)
{
    AUTO(free) char *path = places_database(&settings.places);
    writer = store_open_writer(path, err);
    reader = writer ? store_open_reader(path, 0.1, err) : NULL;
    return reader;
}

void db_stop(void)
{
    store_close(TAKE(reader));
    store_close(TAKE(writer));
}

struct store *db_reader(void)
{
    return reader;
}

struct reading {
    long_read *read;
    void *context;
    struct error *err;
    json_t *answer;
};

static void read_now(void *argument)
{
    struct reading *reading = argument;
    AUTO(free) char *path = places_database(&settings.places);
    AUTO(store_close) struct store *store = store_open_reader(path, 5, reading->err);
    reading->answer = store ? reading->read(store, reading->context, reading->err) : NULL;
}

json_t *db_read_at_length(long_read *read, void *context, struct error *err)
{
    struct reading reading = {read, context, err};
    fiber_offload(read_now, &reading);
    return reading.answer;
}

struct store *db_writer(void)
{
    return writer;
}

struct step {
    bool (*run)(struct store *, struct error *);
    struct error *err;
    bool ok;
};

static void run_step(void *argument)
{
    struct step *step = argument;
    step->ok = step->run(writer, step->err);
}

static bool off_the_loop(bool (*run)(struct store *, struct error *), struct error *err)
{
    struct step step = {run, err};
    fiber_offload(run_step, &step);
    return step.ok;
}

static void end_turn(void)
{
    if (is_bulk)
        store_expect_bulk(writer, false);
    is_bulk = false;
    lock_give(&writing);
}

static bool begin(bool bulk, struct error *err)
{
    lock_take(&writing);
    is_bulk = bulk;
    if (is_bulk)
        store_expect_bulk(writer, true);
    if (off_the_loop(store_begin, err))
        return true;
    end_turn();
    return false;
}

bool db_begin(struct error *err)
{
    return begin(false, err);
}

bool db_begin_bulk(struct error *err)
{
    return begin(true, err);
}

bool db_end(bool ok, struct error *err)
{
    if (ok)
        ok = off_the_loop(store_commit, err);
    else
        store_rollback(writer);
    end_turn();
    return ok;
}
