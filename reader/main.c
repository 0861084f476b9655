/* hone-reader: reads one kernel with Clang, and restructures it. It is a process of its own because drivers
 * load their own LLVM, and because a source can make Clang crash or take any time and memory.
 * common/facts/reading.h has its protocol. */
#include "common/confine/child.h"
#include "common/facts/reading.h"
#include "reader/clang/read.h"
#include "reader/facts/extent.h"
#include "reader/facts/facts.h"
#include "reader/transform/transform.h"
#include "reader/tree/print.h"

#include <math.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

static struct tree *tree; /* once a kernel has been read */

/* It writes to the current folder, which whoever starts the reader makes and removes. */
static json_t *read_here(const struct message *message, struct buf *attached, struct error *err)
{
    const json_t *in = message->json;
    struct read_request request = {buf_text(&message->attached),   json_get_text(in, "kernel"),
                                   json_get_text(in, "options"),   json_object_get(in, "macros"),
                                   json_object_get(in, "headers"), json_get_bool(in, "tunes_macros")};
    AUTO(free) char *cut = NULL;
    tree = read_kernel(&request, &cut, err);
    json_t *facts = tree ? facts_describe(tree, err) : NULL;
    if (!facts)
        return NULL;
    if (json_get_bool(in, "extents"))
        extents_describe(tree, facts);
    AUTO_BUF printed = {0};
    print_tree(tree, &printed);
    buf_puts(attached, cut);
    return JSON("{s:o, s:o}", "facts", facts, "printed", json_from_text(printed.data));
}

static json_t *transform(const json_t *request, struct error *err)
{
    const json_t *launch = json_object_get(request, "launch"), *plan = json_object_get(request, "plan");
    if (!plan)
        return transform_offers(tree, launch);
    return transform_apply(tree, launch, plan, json_object_get(request, "unroll"), err);
}

/* The preprocessor inherits them. */
static void limit_resources(void)
{
    confine_limit(RLIMIT_FSIZE, READING_MAX_TEXT);
#ifndef __SANITIZE_ADDRESS__
    confine_limit(RLIMIT_DATA, (uint64_t)READING_MAX_MIB << 20);
#endif
}

/* For one request. The preprocessor inherits this too, which it needs since it can outlive this process. */
static void limit_time(void)
{
    struct rlimit limit;
    struct timespec used;
    if (getrlimit(RLIMIT_CPU, &limit) < 0 || clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used) < 0)
        return;
    limit.rlim_cur = MIN(limit.rlim_max, (rlim_t)used.tv_sec + (rlim_t)READING_SECONDS);
    setrlimit(RLIMIT_CPU, &limit);
}

/* False once there is nothing more to answer. */
static bool answer(struct link *link, bool is_first)
{
    struct error err;
    AUTO_MESSAGE request = {0};
    AUTO_BUF attached = {0};
    if (!link_receive(link, &request, INFINITY, &err))
        return false;
    limit_time();
    json_t *parameters = is_first ? read_here(&request, &attached, &err) : transform(request.json, &err);
    bool has_kernel = parameters || !is_first;
    AUTO_JSON *reply = parameters ? reply_with(parameters) : reply_with_error(&err);
    return link_send(link, reply, &attached, INFINITY, &err) && has_kernel;
}

int main(int argc, char **argv)
{
    int status = child_start(argc, argv, HONE_CLANG);
    if (status)
        return status;
    limit_resources();
    /* libclang would start a thread for each parse, only to wait for it. */
    setenv("LIBCLANG_NOTHREADS", "1", true);
    struct link link = {CHILD_FD, LINK_MAX_MESSAGE};
    for (bool is_first = true; answer(&link, is_first); is_first = false)
        continue;
    _exit(0);
}
