#include "daemon/runtime/parse.h"

#include "common/base/json.h"
#include "daemon/runtime/fiber.h"

enum { BYTES_A_BLOCK = 80 };

struct parsing {
    void (*work)(void *);
    void *argument;
    size_t blocks;
};

static _Thread_local struct parsing *current;

static void *allocate(size_t size)
{
    return current && ++current->blocks > PARSE_MAX_BLOCKS ? NULL : malloc(size);
}

void parse_start(void)
{
    json_set_alloc_funcs(allocate, free);
}

static void parse_now(void *argument)
{
    current = argument;
    current->work(current->argument);
    current = NULL;
}

size_t parse_bounded(void (*work)(void *), void *argument)
{
    struct parsing parsing = {work, argument};
    fiber_offload(parse_now, &parsing);
    return parsing.blocks > PARSE_MAX_BLOCKS ? SIZE_MAX : parsing.blocks * BYTES_A_BLOCK;
}
