/* Any bytes as a source, through cleaning, assembly, the rewriter and the SPIR-V reader. A form feed parts
 * the main file from the header "h". */
#include "common/base/text.h"
#include "common/source/source.h"
#include "daemon/rewrite/rewrite.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct source *assemble(json_t *contents, const char *name)
{
    struct error err;
    return source_assemble(&(struct source_files){contents}, &name, 1, NULL, 0, &err);
}

static json_t *clean_string(const uint8_t *bytes, size_t size)
{
    AUTO_BUF text = {0};
    source_clean((const char *)bytes, size, &text);
    return JSON("s", buf_text(&text)); /* aborts unless it is UTF-8 */
}

static size_t count_lines(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += *text == '\n';
    return count;
}

static void rewrite_all(const char *text, uint64_t choices)
{
    AUTO(rewrite_free) struct rewrite *rewrite = rewrite_scan(text, "k", (const char *[]){"T"}, 1);
    free(rewrite_probe(rewrite));
    char names[128] = "k;hone_probe_0_";
    for (size_t i = 0, start = strlen(names); i < 60; i++)
        names[start + i] = (char)('0' + (choices >> i & 1));
    rewrite_resolve(rewrite, choices >> 60 ? names : NULL);

    AUTO(free) char *same = rewrite_apply(rewrite, &(struct edits){0});
    assert(str_eq(same, text));

    size_t count;
    rewrite_loops(rewrite, &count);
    AUTO(free) int *factors = NEW_ARRAY(int, count);
    for (size_t i = 0; i < count; i++)
        factors[i] = (int)((choices + i) % 5) - 2;
    struct edits edits = {factors, choices & 1 ? HINT_ATTRIBUTE : HINT_PRAGMA};
    AUTO(free) char *unrolled = rewrite_apply(rewrite, &edits);
    assert(count_lines(unrolled) == count_lines(text));

    const struct arg_edit args[] = {{"a", true}, {"n", false, &choices, 1 << (choices >> 2 & 3)}};
    edits = (struct edits){factors, edits.hint, args, COUNT(args), choices & 2};
    free(rewrite_apply(rewrite, &edits));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *feed = size ? memchr(data, '\f', size) : NULL;
    size_t first = feed ? (size_t)(feed - data) : size;
    AUTO(free) char *hex = text_to_hex(data, size);
    AUTO_JSON *contents = JSON("{sososs}", "k.cl", clean_string(data, first), "h",
                               clean_string(data + first, size - first), "k.spv", hex);
    source_free(assemble(contents, "k.spv"));
    AUTO(source_free) struct source *source = assemble(contents, "k.cl");
    if (source) {
        source_may_use(source, "T");
        rewrite_all(source->text, hash_short(data, size));
    }
    return 0;
}
