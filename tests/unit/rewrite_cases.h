/* What the rewriter's tests share. Sources have the kernel "k" and the tuned macro TUNED. */
#pragma once

#include "common/base/buf.h"
#include "daemon/rewrite/rewrite.h"
#include "tests/unit/unit.h"

/* Stands in for the compiler: the probe enters the branches that carry the comment "//live". */
static inline struct rewrite *resolved(const char *text)
{
    struct rewrite *rewrite = rewrite_scan(text, "k", (const char *[]){"TUNED"}, 1);
    AUTO(free) char *probe = rewrite_probe(rewrite);
    AUTO_BUF names = {0};
    buf_puts(&names, "k;hone_probe_0_");
    const char *end = probe ? strstr(probe, "\"hone-probe\"") : NULL;
    for (const char *at = probe; at && (at = strstr(at + 1, "\n#define HONE_LIVE_")) && at < end;) {
        const char *line = at;
        while (line > probe && (line[-1] != '\n' || str_starts(line, "#line")))
            line--;
        buf_puts(&names, memmem(line, at - line, "//live", 6) ? "1" : "0");
    }
    rewrite_resolve(rewrite, probe ? names.data : NULL);
    return rewrite;
}

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator */
#define RESOLVE(name, text) AUTO(rewrite_free) struct rewrite *name = resolved(text)

/* The caller frees. */
static inline char *with_factor(const struct rewrite *rewrite, int factor, enum unroll_hint hint)
{
    size_t count;
    rewrite_loops(rewrite, &count);
    AUTO(free) int *factors = NEW_ARRAY(int, count);
    for (size_t i = 0; i < count; i++)
        factors[i] = factor;
    return rewrite_apply(rewrite, &(struct edits){factors, hint});
}

static inline bool has_note(const struct rewrite *rewrite, const char *part)
{
    size_t count;
    const char *const *notes = rewrite_notes(rewrite, &count);
    for (size_t i = 0; i < count; i++)
        if (strstr(notes[i], part))
            return true;
    return false;
}
