/* A join under way; private to the join*.c files. */
#pragma once

#include "common/source/files.h"
#include "common/source/outline.h"

struct file {
    const char *name, *folder, *text;
    size_t size;
    struct outline outline;
    const char *once; /* the macro that stands in for `#pragma once` */
    const char *path; /* in `headers` */
    size_t open;      /* copies being written */
    bool written;
};

/* One branch of an #if. Scope 0 is the text outside all of them. */
struct scope {
    size_t parent;
    size_t firm; /* the nearest one, itself included, that is not merely an include guard */
    bool open;
    bool shifted; /* lines were added inside, and a dead branch would skip the #line that mends that */
};

/* A #define or #undef that has been written. */
struct change {
    const struct file *file;
    const struct directive *directive;
    size_t scope;
    size_t earlier; /* the same macro's change before it, from 1; or 0 */
};

/* What a computed include is if `test`, an #if's condition, holds. */
struct meaning {
    const char *test;
    struct directive include;
    const struct file *file;
};

struct meanings {
    struct meaning *list;
    size_t count;
};

/* Before a macro's name, the macro that tells which change defined it. */
#define DEFINITION_TAG "HONE_DEFINITION_"

struct joiner {
    struct files *files;
    const char **folders;
    size_t folder_count;
    struct arena arena;
    struct error *err;

    struct file **known;
    size_t known_count;
    json_t *index; /* name to position in `known` */

    struct scope *scopes;
    size_t scope_count, scope;
    json_t *copies;   /* guard macro to the scope that its file was last written in */
    json_t *definers; /* macro to the one file that defines it, or to true for several */
    size_t depth, repeated_bytes;

    /* Only for a program's text. */
    struct change *changes;
    size_t change_count;
    json_t *last_changes; /* macro to position in `changes`, from 1 */
    json_t *tagged;       /* as keys, the macros that need a DEFINITION_TAG; kept from one pass to the next */
    struct computed {
        const struct file *from;
        const struct directive *include;
    } * computed;
    size_t computed_count;

    json_t *computing; /* as keys, the folders of files with a computed include */
    struct file **travelling;
    size_t travelling_count;
    const char *header; /* the path of the header being written; NULL for the text itself */
    struct buf out;
};

/* join_find.c. `*out` is NULL where there is no such file. */
bool joiner_find(struct joiner *joiner, const char *folder, const char *written, struct file **out);
bool joiner_resolve(struct joiner *joiner, const struct file *from, const struct directive *include,
                    struct file **out);
/* Sets `file->once`, if the file has a `#pragma once`. */
bool joiner_name_once(struct joiner *joiner, struct file *file);

/* join_computed.c, for a program's text. What `*out` holds is the joiner's. */
void joiner_note_macro(struct joiner *joiner, const struct file *file, const struct directive *directive);
bool joiner_compute(struct joiner *joiner, const struct file *from, const struct directive *include,
                    struct meanings *out);

/* join_certain.c. Once a program's text is written: fails unless any driver would have read the same files.
 */
bool joiner_is_certain(struct joiner *joiner);

/* join_write.c. Appends the file to `out`, with what it includes. */
bool joiner_write(struct joiner *joiner, struct file *file);
