/* Copies of a launch's buffers and images, on which a kernel can run any number of times without the program
 * seeing it. Arguments that share memory in the launch share it in the copies. Everything is copied, since a
 * wrong variant may write anywhere. */
#pragma once

#include "client/layer/launch.h"

struct copies {
    cl_command_queue queue; /* their own: in order, and with profiling */
    uint64_t size;

    /* Memory that one argument has, or several that overlap. */
    struct block {
        struct given extent;
        size_t size;
        size_t region[3]; /* all 0 unless it is an image */
        cl_mem before;    /* a buffer with the launch's input */
        cl_mem work;      /* what kernels are given */
        cl_mem pixels;    /* the buffer that `work` is an image of, if it is one of those */
    } * blocks;
    size_t block_count;

    /* One for each argument. */
    struct copy {
        struct block *block; /* NULL unless the argument is a buffer or an image */
        cl_mem original, handle;
        size_t offset, size; /* in the block */
    } * args;
    size_t arg_count;
};
/* They start as {0}, and need clearing whatever fails. */
void copies_clear(struct copies *copies);

/* Works out what to copy, and enqueues nothing. `args` tells the kinds of the launch's arguments, which must
 * be located. False if an image shares its memory with another object. */
bool copies_plan(struct copies *copies, const struct launch *launch, const struct arg *args);
/* Call it once the commands before the launch have ended. */
bool copies_make(struct copies *copies, const struct launch *launch, struct error *err);

/* Enqueues putting the launch's input back. */
bool copies_restore(const struct copies *copies, struct error *err);
/* Each waits for the queue, and writes the argument's `size` bytes. */
bool copies_read_input(const struct copies *copies, size_t arg, void *out, struct error *err);
bool copies_read_output(const struct copies *copies, size_t arg, void *out, struct error *err);
