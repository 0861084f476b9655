#include "daemon/runtime/parse.h"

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

json_t *parse_text(const struct buf *text, struct error *err)
{
    struct parsing parsing = {0};
    json_error_t slip;
    current = &parsing;
    json_t *value = json_loadb(buf_text(text), text->size, JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, &slip);
    current = NULL;
    if (!value && parsing.blocks > PARSE_MAX_BLOCKS)
        error_set(err, ERR_LIMIT, "has more values than the limit of about %d", PARSE_MAX_BLOCKS / 2);
    else if (!value)
        error_set(err, ERR_USAGE, "%s", slip.text);
    return value;
}
