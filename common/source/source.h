/* A job's program, put together from its files.
 *
 * Includes are written into one text, with #line directives that keep the user's own file names and line
 * numbers. So a variant is a single string that builds anywhere, and loops in headers can be rewritten. Only
 * a computed include (`#include NAME`) stays a directive; the files it might name travel beside the text.
 * So does a file whose copies would multiply, as in a cycle without guards. A program's macros are all known,
 * so its computed includes are written in too.
 *
 * The client assembles from disk, and sends what it read. The daemon assembles again from just that, and both
 * arrive at the same text. */
#pragma once

#include "common/base/hash.h"

#include <stdatomic.h>

enum {
    SOURCE_MAX_BYTES = 48 << 20, /* of all files together, and of the assembled text */
    SOURCE_MAX_FILES = 4096,
    SOURCE_MAX_DEPTH = 64,
};

/* The folder, in `contents` alone, of the headers that a program hands its driver. */
#define SOURCE_EMBEDDED "embedded headers"

/* Where files come from. A name is relative to the job's folder, or absolute. */
struct source_files {
    /* Name to contents: clean text (UTF-8, LF, no BOM), or hexadecimal for a SPIR-V module. An empty
     * "FOLDER/.." is no file: it records that this path does not lead back, as when FOLDER is a link. */
    json_t *contents;
    /* If set, a file that `contents` lacks is read from here and added to it. If NULL, there is no I/O. */
    const char *folder;
    /* The one source is a text that a program gives its driver, with `folder` as its working folder. Then an
     * include that drivers may resolve differently, or that is not followed here, is a failure. */
    bool as_driver;
    const char *options; /* with `as_driver`, those of the build, for its computed includes; may be NULL */
};

/* A specialization constant of a SPIR-V module. */
struct spirv_constant {
    uint32_t id;
    const char *name; /* NULL if the module has none for it */
    enum { SPIRV_BOOL, SPIRV_INT, SPIRV_FLOAT } kind;
    size_t size;       /* in bytes */
    size_t definition; /* where its instruction starts in the module, in words */
};

struct source {
    const char *text; /* NULL for SPIR-V */

    /* NULL if every include was written in. Otherwise path to text, to be written below one empty folder that
     * is then passed as -I. The paths are relative and hold no "..". */
    json_t *headers;

    const unsigned char *module; /* SPIR-V, or NULL */
    size_t module_size;
    const struct spirv_constant *constants;
    size_t constant_count;

    struct hash hash; /* of all the above; the same wherever the job's folder lies */
    struct arena arena;
    atomic_size_t sharers; /* besides whoever assembled it */
};

/* Joins `names` in order; one name that ends in ".spv" is a SPIR-V module. A quoted include is sought beside
 * the including file, then in `include_folders`, then in the job's folder. One that is nowhere becomes an
 * #error, which harms only if it is live. Failures are ERR_BAD_JOB. */
struct source *source_assemble(struct source_files *files, const char *const *names, size_t name_count,
                               const char *const *include_folders, size_t folder_count, struct error *err);
/* Shares it, on any thread. Each holder frees it. */
struct source *source_hold(struct source *source);
void source_free(struct source *source);
DEFINE_AUTO(struct source *, source_free)

/* Whether a name in `contents` is that of a file. */
bool source_is_file(const char *name);

/* Appends `bytes` as clean text that compiles to the same program: no BOM, LF line ends, valid UTF-8. */
void source_clean(const char *bytes, size_t size, struct buf *out);

/* False only if defining the macro cannot change the program. */
bool source_may_use(const struct source *source, const char *macro);

/* The constant whose name, or decimal id, is `name`; or NULL. */
const struct spirv_constant *source_constant(const struct source *source, const char *name);
