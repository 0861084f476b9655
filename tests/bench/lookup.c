/* bench-lookup JOB SIZES ROUNDS CLIENTS SOCKET...: the measuring half of lookup.py, which tells the method.
 * Each daemon must have results for n = 64, 128 and so on, SIZES of them. Prints one JSON object. */
#include "client/core/plan.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/sort.h"
#include "common/wire/link.h"
#include "common/wire/places.h"
#include "daemon/search/shuffle.h"

#include <hone/hone.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

enum { SIZE_STEP = 64, MOST_SOCKETS = 4, MOST_BYTES = 16 << 20 };

static cl_device_id device;
static struct target target;
static struct job *job;
static const char *job_path;
static size_t size_count;
static char scratch[MOST_BYTES];

static void need(bool ok, const char *what)
{
    if (!ok) {
        fprintf(stderr, "bench-lookup: %s\n", what);
        exit(1);
    }
}

/* Goes round all sizes but the first, in leaps, so that each was last asked for as long ago as can be. */
static cl_long next_size(void)
{
    enum { PRIME = 1000003 };
    static size_t turn;
    return SIZE_STEP * (cl_long)(2 + ++turn * PRIME % (size_count - 1));
}

/* What the library sends. */
static void write_request(cl_long size, struct buf *out)
{
    AUTO_JSON *problem = JSON("{s:I}", "n", (json_int_t)size);
    buf_puts(out, "{\"method\":\"" INTERFACE ".Lookup\",\"parameters\":");
    questions_write(&(struct question){job, ".", problem, &target}, 1, out);
    buf_puts(out, ",\"upgrade\":true}");
    buf_add(out, "", 1);
}

static struct sockaddr_un address_of(const char *path)
{
    struct sockaddr_un address = {AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    return address;
}

/* Connects, sends, reads one reply with its attachment into `scratch`, and closes. Returns its size. */
static size_t exchange(const char *path, const struct buf *request)
{
    struct sockaddr_un address = address_of(path);
    AUTO_FD fd = socket(AF_UNIX, SOCK_STREAM, 0);
    need(connect(fd, (struct sockaddr *)&address, sizeof address) == 0 &&
             fd_write(fd, request->data, request->size),
         path);
    size_t got = 0;
    for (size_t wanted = SIZE_MAX; got < wanted;) {
        ssize_t more = read(fd, scratch + got, sizeof scratch - got);
        need(more > 0, "a reply was cut short");
        got += more;
        const char *end = wanted == SIZE_MAX ? memchr(scratch, 0, got) : NULL;
        const char *count = end ? strstr(scratch, "\"attached\":") : NULL;
        if (end)
            wanted = end + 1 - scratch + (count ? strtoul(strchr(count, ':') + 1, NULL, 10) : 0);
    }
    return got;
}

/* A process that answers every connection with the bytes that are in `scratch`, until this one ends. */
static void start_bare_server(const char *path, size_t size)
{
    struct sockaddr_un address = address_of(path);
    AUTO_FD listener = socket(AF_UNIX, SOCK_STREAM, 0);
    unlink(path);
    need(bind(listener, (struct sockaddr *)&address, sizeof address) == 0 && listen(listener, 8) == 0, path);
    if (fork() != 0)
        return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (char request[4096];;) {
        AUTO_FD fd = accept(listener, NULL, NULL);
        if (read(fd, request, sizeof request) <= 0 || !fd_write(fd, scratch, size))
            _exit(1);
    }
}

static bool look_up(const hone_job *wanted)
{
    hone_config *config = hone_lookup(wanted, device, NULL);
    bool exact = hone_config_match(config) == HONE_MATCH_EXACT;
    hone_config_release(config);
    return exact;
}

static json_t *summarize(double *seconds, size_t count)
{
    sort_numbers(seconds, count);
    return JSON("{s:f, s:f, s:f}", "median_us", 1e6 * seconds[count / 2], "p99_us",
                1e6 * seconds[count * 99 / 100], "most_us", 1e6 * seconds[count - 1]);
}

static const struct kind {
    const char *name;
    bool by_library, repeated;
} kinds[] = {{"socket, repeated", false, true},
             {"library, repeated", true, true},
             {"socket, first", false, false},
             {"library, first", true, false}};

/* In each round: the bare server, and each daemon in each kind of exchange. The order is shuffled, since an
 * exchange leaves the processor's caches warm for a like one. */
static json_t *time_lookups(char **sockets, size_t socket_count, size_t rounds)
{
    AUTO_BUF first = {0};
    write_request(SIZE_STEP, &first);
    size_t reply_size = exchange(sockets[0], &first);
    AUTO(free) char *bare = str_format("%s.bare", sockets[0]);
    start_bare_server(bare, reply_size);

    hone_job *wanted = hone_job_open(job_path, NULL);
    hone_job_set_option(wanted, HONE_TIMEOUT_MS, 60000);
    size_t ways = 1 + COUNT(kinds) * socket_count;
    AUTO(free) double *seconds = NEW_ARRAY(double, ways *rounds);
    struct rng rng = {0};
    struct shuffle order = {0};
    for (size_t i = 0; i < ways * rounds; i++) {
        if (i % ways == 0)
            order = shuffle_make(ways, &rng);
        size_t way = shuffle_at(&order, i % ways);
        const char *path = way ? sockets[(way - 1) / COUNT(kinds)] : bare;
        const struct kind *kind = &kinds[way ? (way - 1) % COUNT(kinds) : 0];
        cl_long size = kind->repeated ? SIZE_STEP : next_size();
        AUTO_BUF request = {0};
        write_request(size, &request);
        hone_job_set_problem(wanted, "n", size);
        setenv("HONE_SOCKET", path, 1);
        /* Every server is asleep when its client comes, as it is in real use. */
        usleep(200);
        double began = clock_now();
        bool served = kind->by_library ? look_up(wanted) : exchange(path, &request) > reply_size / 2;
        seconds[way * rounds + i / ways] = clock_now() - began;
        need(served, "a lookup found no result");
    }
    hone_job_release(wanted);
    json_t *daemons = json_array();
    for (size_t way = 1; way < ways;) {
        json_t *daemon = json_object();
        for (size_t i = 0; i < COUNT(kinds); i++)
            json_object_set_new(daemon, kinds[i].name, summarize(seconds + way++ * rounds, rounds));
        json_array_append_new(daemons, daemon);
    }
    return JSON("{s:i, s:i, s:o, s:o}", "request_bytes", (int)first.size, "reply_bytes", (int)reply_size,
                "bare", summarize(seconds, rounds), "daemons", daemons);
}

struct client {
    pthread_t thread;
    hone_job *job;
    double seconds;
    bool answered;
};
static pthread_barrier_t start_line;

static void *run_client(void *argument)
{
    struct client *client = argument;
    pthread_barrier_wait(&start_line);
    double began = clock_now();
    client->answered = look_up(client->job);
    client->seconds = clock_now() - began;
    return NULL;
}

/* With the library's default timeout, unless `patient`. */
static json_t *time_crowd(const char *path, size_t count, bool patient)
{
    setenv("HONE_SOCKET", path, 1);
    AUTO(free) struct client *clients = NEW_ARRAY(struct client, count);
    pthread_barrier_init(&start_line, NULL, count);
    for (size_t i = 0; i < count; i++) {
        clients[i].job = hone_job_open(job_path, NULL);
        hone_job_set_problem(clients[i].job, "n", next_size());
        if (patient)
            hone_job_set_option(clients[i].job, HONE_TIMEOUT_MS, 60000);
        need(pthread_create(&clients[i].thread, NULL, run_client, &clients[i]) == 0, "no more threads");
    }
    int answered = 0;
    double slowest = 0;
    for (size_t i = 0; i < count; i++) {
        pthread_join(clients[i].thread, NULL);
        hone_job_release(clients[i].job);
        answered += clients[i].answered;
        slowest = fmax(slowest, clients[i].seconds);
    }
    pthread_barrier_destroy(&start_line);
    return JSON("{s:i, s:f}", "answered", answered, "slowest_ms", 1e3 * slowest);
}

int main(int argc, char **argv)
{
    need(argc > 5 && argc <= 5 + MOST_SOCKETS, "usage: bench-lookup JOB SIZES ROUNDS CLIENTS SOCKET...");
    struct error err;
    job_path = argv[1];
    size_count = strtoul(argv[2], NULL, 10);
    need(size_count > 1, "SIZES must be at least 2");
    job = job_open(job_path, &err);
    need(job, err.message);
    need(ocl_choose_device(NULL, &device, &target, &err), err.message);
    AUTO_JSON *report = time_lookups(argv + 5, argc - 5, MAX(strtoul(argv[3], NULL, 10), 1));
    size_t clients = strtoul(argv[4], NULL, 10);
    for (int patient = 1; clients && patient >= 0; patient--)
        json_object_set_new(report, patient ? "patient" : "default", time_crowd(argv[5], clients, patient));
    AUTO(free) char *text = json_compact(report);
    puts(text);
    job_free(job);
    return 0;
}
