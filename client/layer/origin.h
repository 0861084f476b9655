/* Where a program came from: its source with the includes written in, its options without -I, and the
 * driver's environment. That is all that a job needs, and it is the same on every run. The source is read and
 * hashed once, here, so that nothing done for one kernel depends on its size. An origin never changes. */
#pragma once

#include "common/ocl/ocl.h"

struct origin {
    const char *text, *options;
    json_t *environment;
    json_t *note; /* holds the three above, as they are remembered for a binary; and a library's "parts" */

    struct source *source; /* `text`, assembled as a job's SOURCE_FILE */
    bool has_includes;
};
void origin_free(struct origin *origin);
DEFINE_AUTO(struct origin *, origin_free)

/* Notes the environment that the drivers start with. Call it once, before any other. */
void origins_start(void);

/* Reads the includes from disk, as the device's driver is about to. `headers` maps the names of embedded
 * headers to their texts, and may be NULL. Fails, saying why, for a program that a variant could not stand in
 * for. */
struct origin *origin_of_source(const char *text, const char *options, const json_t *headers,
                                cl_device_id device, struct error *err);
/* Of what clLinkProgram makes of them. */
struct origin *origin_of_parts(const struct origin *const *parts, size_t count, const char *options,
                               struct error *err);

/* Notes on disk, for this user, that the binary with this hash was built from the origin. */
void origin_remember(const struct origin *origin, struct hash binary);
/* Of a program with one binary for each device: the origin that was noted with these options, else the
 * latest. `options` may be NULL. Fails unless all were noted with one origin: with ERR_NOT_FOUND if they were
 * not noted. */
struct origin *origin_of_binaries(const struct hash *binaries, size_t count, const char *options,
                                  struct error *err);
/* A build's options as an origin has them. The caller frees. */
char *origin_own_options(const char *options, struct error *err);

/* Either may be NULL, which equals nothing. */
bool origins_equal(const struct origin *a, const struct origin *b);

/* The keys of a job that the origin decides, for one of its kernels. */
json_t *origin_document(const struct origin *origin, const char *kernel);
bool origin_key(const struct origin *origin, const char *kernel, struct hash *out, struct error *err);
