/* Tries the rewriter on other people's kernels: whatever builds as it is must build with every loop hinted,
 * every scalar constant and every buffer restrict. corpus.sh runs it on Debian's; docs/rewriting.md has the
 * counts. */
#include "tests/bench/corpus.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/source/source.h"
#include "daemon/rewrite/rewrite.h"

#include <stdio.h>
#include <unistd.h>

static const char usage[] = "usage: bench-corpus [-c CLANG] [-o OPTIONS] [-e N] [-k N] [-f] FOLDER FILE...\n"
                            "  -c  check with this clang, not with the first OpenCL device\n"
                            "  -o  build options; FOLDER is also the -I folder\n"
                            "  -e  take every Nth file\n"
                            "  -k  take at most N kernels of a file\n"
                            "  -f  use the fallbacks: opencl_unroll_hint, and constants in plain C\n";

struct bench {
    const char *clang, *options, *folder;
    size_t every, most_kernels;
    bool fallbacks;
    char *scratch;
    json_t *headers; /* as written below `scratch` */

    size_t files, unbuildable, kernels, broken, loops, notes;
    size_t buffers, restricted, scalars, constants;
    double assembling, rewriting;
};

static json_t *build(const struct bench *bench, const char *path, const char *include, struct buf *log)
{
    AUTO(free) char *options = str_format("-I %s %s", include, bench->options);
    return bench->clang ? build_with_clang(bench->clang, path, options, log)
                        : build_with_driver(path, options, log);
}

static void write_below(const char *folder, const char *name, const char *text)
{
    AUTO(free) char *path = path_join(folder, name);
    AUTO(free) char *parent = path_folder(path);
    struct error err;
    if (!folder_make(parent, &err) || !file_write(path, text, strlen(text), &err)) {
        fprintf(stderr, "bench-corpus: %s\n", err.message);
        exit(1);
    }
}

/* As a worker builds it: against the source's own headers and nothing else. */
static json_t *build_text(struct bench *bench, const struct source *source, const char *text,
                          const char *what)
{
    AUTO(free) char *include = path_join(bench->scratch, "include");
    if (!json_equal(bench->headers, source->headers)) {
        folder_remove(include);
        const char *name;
        json_t *header;
        json_object_foreach (source->headers, name, header)
            write_below(include, name, json_string_value(header));
        json_decref(bench->headers);
        bench->headers = json_incref(source->headers);
    }
    write_below(bench->scratch, "variant.cl", text);
    AUTO(free) char *path = path_join(bench->scratch, "variant.cl");
    AUTO_BUF log = {0};
    json_t *kernels = build(bench, path, include, &log);
    if (!kernels) {
        bench->broken++;
        printf("BROKEN %s\n%.2000s\n", what, buf_text(&log));
    }
    return kernels;
}

/* 0 for what cannot be a constant. Nothing is run, so a typedef or struct is simply given four bytes. */
static size_t size_of(const char *type)
{
    static const struct {
        const char *name;
        size_t size;
    } sizes[] = {{"char", 1},  {"short", 2}, {"half", 2},  {"int", 4},
                 {"float", 4}, {"long", 8},  {"double", 8}};
    if (str_starts(type, "image") || str_eq(type, "sampler_t"))
        return 0;
    type += *type == 'u';
    for (size_t i = 0; i < COUNT(sizes); i++) {
        long lanes = str_starts(type, sizes[i].name) ? strtol(type + strlen(sizes[i].name), NULL, 10) : -1;
        if (lanes >= 0 && lanes <= 16)
            return sizes[i].size * (lanes == 3 ? 4 : MAX(lanes, 1));
    }
    return 4;
}

static void count_effects(struct bench *bench, const json_t *args, const struct arg_edit *edits)
{
    size_t i;
    const json_t *arg;
    json_array_foreach (args, i, arg) {
        bench->restricted += edits[i].no_overlap && json_get_bool(arg, "restrict");
        bench->constants += edits[i].bytes && str_starts(json_get_text(arg, "name"), "hone_");
    }
}

static void try_kernel(struct bench *bench, const struct source *source, const char *file, const char *kernel,
                       const json_t *args, const char *probed_names)
{
    static const unsigned char bytes[128] = {3, 0, 0, 64, 3, 0, 0, 64};
    AUTO(free) struct arg_edit *edits = NEW_ARRAY(struct arg_edit, json_array_size(args));
    size_t i, loop_count, note_count;
    const json_t *arg;
    json_array_foreach (args, i, arg) {
        bool pointer = json_get_bool(arg, "pointer");
        size_t size = pointer ? 0 : size_of(json_get_text(arg, "type"));
        edits[i] = (struct arg_edit){json_get_text(arg, "name"), pointer, size ? bytes : NULL, size};
        bench->buffers += pointer;
        bench->scalars += size > 0;
    }

    double start = clock_now();
    AUTO(rewrite_free) struct rewrite *rewrite = rewrite_scan(source->text, kernel, NULL, 0);
    rewrite_resolve(rewrite, probed_names);
    rewrite_loops(rewrite, &loop_count);
    AUTO(free) int *factors = NEW_ARRAY(int, loop_count);
    for (i = 0; i < loop_count; i++)
        factors[i] = 2;
    AUTO(free) char *text =
        rewrite_apply(rewrite, &(struct edits){factors, bench->fallbacks ? HINT_ATTRIBUTE : HINT_PRAGMA,
                                               edits, json_array_size(args), bench->fallbacks});
    bench->rewriting += clock_now() - start;

    AUTO(free) char *what = str_format("%s: %s", file, kernel);
    const char *const *notes = rewrite_notes(rewrite, &note_count);
    for (i = 0; i < note_count; i++)
        if (!strstr(notes[i], "#include"))
            printf("%s: %s\n", what, notes[i]), bench->notes++;
    AUTO_JSON *built = build_text(bench, source, text, what);
    count_effects(bench, json_object_get(built, kernel), edits);
    bench->kernels++;
    bench->loops += loop_count;
}

static void try_file(struct bench *bench, const char *file)
{
    AUTO(free) char *path = path_join(bench->folder, file);
    AUTO_BUF log = {0};
    AUTO_JSON *kernels = build(bench, path, bench->folder, &log);
    if (!kernels) {
        bench->unbuildable++;
        return;
    }
    bench->files++;

    double start = clock_now();
    struct error err;
    AUTO_JSON *contents = JSON("{}");
    AUTO(source_free) struct source *source = source_assemble(&(struct source_files){contents, bench->folder},
                                                              &file, 1, (const char *[]){"."}, 1, &err);
    bench->assembling += clock_now() - start;
    if (!source) {
        bench->broken++;
        printf("BROKEN %s\n", err.message);
        return;
    }

    AUTO(rewrite_free) struct rewrite *rewrite = rewrite_scan(source->text, "", NULL, 0);
    AUTO(free) char *probe = rewrite_probe(rewrite);
    AUTO_JSON *probed = probe ? build_text(bench, source, probe, file) : NULL;
    AUTO_BUF names = {0};
    const char *name;
    json_t *args;
    json_object_foreach (probed, name, args)
        buf_printf(&names, "%s;", name);

    size_t turn = bench->files; /* so that a sample is not always a file's first kernels */
    json_object_foreach (kernels, name, args)
        if (turn++ % json_object_size(kernels) < bench->most_kernels)
            try_kernel(bench, source, file, name, args, names.data);
}

static bool read_options(struct bench *bench, int argc, char **argv)
{
    for (int option; (option = getopt(argc, argv, "c:o:e:k:f")) != -1;) {
        if (option == 'c' || option == 'o')
            *(option == 'c' ? &bench->clang : &bench->options) = optarg;
        else if (option == 'e' || option == 'k')
            *(option == 'e' ? &bench->every : &bench->most_kernels) = strtoul(optarg, NULL, 10);
        else if (option == 'f')
            bench->fallbacks = true;
        else
            return false;
    }
    return bench->every && argc - optind >= 2;
}

int main(int argc, char **argv)
{
    char scratch[] = "/tmp/hone-corpus-XXXXXX";
    struct bench bench = {.options = "", .every = 1, .most_kernels = SIZE_MAX, .scratch = scratch};
    if (!read_options(&bench, argc, argv)) {
        fputs(usage, stderr);
        return 2;
    }
    if (!mkdtemp(scratch)) {
        perror(scratch);
        return 1;
    }
    bench.folder = argv[optind];
    for (size_t i = optind + 1; i < (size_t)argc; i += bench.every)
        try_file(&bench, argv[i]);
    folder_remove(scratch);
    json_decref(bench.headers);

    printf("%zu files (%zu more do not build as they are), %zu kernels, %zu broken\n", bench.files,
           bench.unbuildable, bench.kernels, bench.broken);
    printf("%zu loops hinted, %zu of %zu buffers restrict, %zu of %zu scalars redeclared, %zu notes\n",
           bench.loops, bench.restricted, bench.buffers, bench.constants, bench.scalars, bench.notes);
    printf("%.1f ms to assemble a file, %.1f ms to rewrite a kernel\n",
           1e3 * bench.assembling / MAX(bench.files, 1), 1e3 * bench.rewriting / MAX(bench.kernels, 1));
    return bench.broken || !bench.kernels;
}
