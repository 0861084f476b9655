#include "common/base/file.h"
#include "common/base/rng.h"
#include "common/source/source.h"
#include "common/source/token.h"
#include "tests/unit/unit.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static struct error err;

/* Assembles "k.cl" with -I inc and -I more, from pairs of name and text. Takes `contents`. */
static struct source *from_memory(json_t *contents)
{
    struct source_files files = {contents};
    struct source *source =
        source_assemble(&files, (const char *[]){"k.cl"}, 1, (const char *[]){"inc", "./more/"}, 2, &err);
    json_decref(contents);
    return source;
}

static json_t *pairs(const char *const *list)
{
    json_t *contents = JSON("{}");
    for (; *list; list += 2)
        json_object_set_new(contents, list[0], JSON("s", list[1]));
    return contents;
}

#define ASSEMBLE(name, ...)                                                                          \
    AUTO(source_free) struct source *name = from_memory(pairs((const char *[]){__VA_ARGS__, NULL})); \
    assert_non_null(name)

static size_t occurrences(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

TEST(numbers_each_file_and_resumes)
{
    ASSEMBLE(source, "k.cl", "a\n#include \"./x/../h.h\" // why\nb", "h.h", "h");
    assert_string_equal(source->text, "#line 1 \"k.cl\"\na\n#line 1 \"h.h\"\nh\n#line 3 \"k.cl\"\nb\n");
    assert_null(source->headers);
}

TEST(sources_are_joined_in_order)
{
    AUTO_JSON *contents = JSON("{ssss}", "a.cl", "a", "../b.cl", "b");
    const char *names[] = {"x/../../b.cl", "./a.cl"};
    AUTO(source_free) struct source *source =
        source_assemble(&(struct source_files){contents}, names, 2, NULL, 0, &err);
    assert_string_equal(source->text, "#line 1 \"../b.cl\"\nb\n#line 1 \"a.cl\"\na\n");
}

TEST(too_many_files)
{
    json_t *contents = JSON("{ss}", "k.cl", "");
    for (int i = 0; i < SOURCE_MAX_FILES; i++) {
        AUTO(free) char *name = str_format("%d.h", i);
        json_object_set_new(contents, name, JSON("s", ""));
    }
    assert_null(from_memory(contents));
    assert_contains(err.message, "limit of 4096 files");
}

TEST(resumes_after_every_branch)
{
    ASSEMBLE(source, "k.cl",
             "#if A\n#if B\n#include \"h.h\"\n#endif\n#elif C\n#else\n#endif\n#if D\n#endif\n", "h.h", "h\n");
    assert_contains(source->text, "#endif\n#line 5 \"k.cl\"\n#elif C\n#line 6 \"k.cl\"\n#else\n#line 7 "
                                  "\"k.cl\"\n#endif\n#line 8 \"k.cl\"\n#if D\n#endif\n");
}

TEST(follows_the_authors_line_directives)
{
    ASSEMBLE(source, "k.cl", "#line 100 \"gen.py\"\n#include \"h.h\"\nx\n", "h.h", "");
    assert_contains(source->text, "#line 101 \"gen.py\"\nx");
}

TEST(a_header_cannot_run_into_its_includer)
{
    ASSEMBLE(source, "k.cl", "#include \"a.h\"\n#include \"b.h\"\nx\n", "a.h", "// a \\", "b.h", "/* b");
    assert_contains(source->text, "// a \\\n\n#line 2");
    assert_contains(source->text, "/* b*/\n#error");
}

TEST(search_order)
{
    ASSEMBLE(source, "k.cl", "#include \"s/a.h\"\n", "s/a.h",
             "#include \"b.h\"\n#include \"c.h\"\n#include \"d.h\"\n#include <b.h>\n#include \"/abs/e.h\"\n",
             "s/b.h", "beside", "inc/b.h", "angled", "inc/c.h", "first", "more/c.h", "WRONG", "c.h", "WRONG",
             "d.h", "job", "/abs/e.h", "absolute");
    const char *at = source->text;
    for (const char **word = (const char *[]){"beside", "first", "job", "angled", "absolute", NULL}; *word;
         word++)
        assert_non_null(at = strstr(at, *word));
    assert_null(strstr(source->text, "WRONG"));
}

TEST(includes_that_are_nowhere)
{
    ASSEMBLE(source, "k.cl", "#include <stdio.h>\n#include \"gone.h\"\n/*\n#include \"h.h\"\n*/", "h.h",
             "WRONG");
    assert_contains(source->text, "\n#include <stdio.h>\n#error \"gone.h\" was not found");
    assert_null(strstr(source->text, "WRONG"));
    assert_null(from_memory(JSON("{}")));
    assert_int_equal(err.code, ERR_BAD_JOB);
    assert_contains(err.message, "k.cl: no such file");
}

TEST(has_include_is_answered)
{
    ASSEMBLE(source, "k.cl",
             "#if __has_include(\"h.h\") && !__has_include(\"g.h\") || __has_include(<x>)\n#endif\n", "h.h",
             "");
    assert_contains(source->text, "#if (1) && !(0) || __has_include(<x>)\n");
}

TEST(guarded_files_are_written_once_where_that_is_sure)
{
    const char *headers[] = {"#pragma once\nBODY\n", "// c\n#ifndef H\n#define H\nBODY\n#endif // H\n",
                             "#if !defined(H)\n#define H 1\nBODY\n#endif"};
    for (size_t i = 0; i < COUNT(headers); i++) {
        ASSEMBLE(sure, "k.cl", "#include \"h.h\"\n#if A\n#include \"h.h\"\n#endif\n", "h.h", headers[i]);
        assert_int_equal(occurrences(sure->text, "BODY"), 1);
        ASSEMBLE(unsure, "k.cl", "#if A\n#include \"h.h\"\n#endif\n#include \"h.h\"\n", "h.h", headers[i]);
        assert_int_equal(occurrences(unsure->text, "BODY"), 2);
        assert_null(strstr(unsure->text, "#pragma once"));
        assert_int_equal(occurrences(unsure->text, "#ifndef HONE_ONCE_"), i ? 0 : 2);
    }
}

TEST(what_only_looks_guarded_is_written_again)
{
    const char *headers[] = {
        "BODY", "#ifndef H\n#define H\n#endif\nBODY", "#ifndef H\n#define H\n#else\nBODY\n#endif",
        "#ifndef H\n#define H\nBODY\n#undef H\n#endif", "#ifdef X\n#pragma once\n#endif\nBODY"};
    for (size_t i = 0; i < COUNT(headers); i++) {
        ASSEMBLE(source, "k.cl", "#include \"h.h\"\n#include \"h.h\"\n", "h.h", headers[i]);
        assert_int_equal(occurrences(source->text, "BODY"), 2);
    }
}

TEST(a_guard_that_another_file_defines_hides_nothing)
{
    ASSEMBLE(source, "k.cl", "#define A\n#include \"a.h\"\n#include \"b.h\"\n", "a.h",
             "#ifndef A\n#define A\n#include \"b.h\"\n#endif\n", "b.h", "#pragma once\nBODY\n");
    assert_int_equal(occurrences(source->text, "BODY"), 2);
}

TEST(cycles_end)
{
    ASSEMBLE(guarded, "k.cl", "#include \"a.h\"\n", "a.h", "#pragma once\n#include \"b.h\"\nBODY", "b.h",
             "#ifndef B\n#define B\n#include \"a.h\"\n#endif");
    assert_int_equal(occurrences(guarded->text, "BODY"), 1);
    assert_null(guarded->headers);
    ASSEMBLE(bare, "k.cl", "#include \"k.cl\"\n#include \"k.cl\"\n");
    assert_int_equal(json_object_size(bare->headers), 1);
}

/* Forty layers of two headers, each of which includes both of the next. */
static struct source *diamonds(const char *format)
{
    json_t *contents = JSON("{ss ss ss}", "k.cl", "#include \"a0.h\"\n", "a40.h", "", "b40.h", "");
    for (int i = 0; i < 80; i++) {
        AUTO(free) char *name = str_format("%c%d.h", "ab"[i % 2], i / 2);
        AUTO(free) char *text = str_format(format, i, i / 2 + 1);
        json_object_set_new(contents, name, JSON("s", text));
    }
    return from_memory(contents);
}

TEST(diamonds_stay_small)
{
    AUTO(source_free) struct source *guarded =
        diamonds("#ifndef G%1$d\n#define G%1$d\n#include \"a%2$d.h\"\n#include \"b%2$d.h\"\n#endif\n");
    assert_in_range(strlen(guarded->text), 1, 40000);
    assert_null(guarded->headers);
    AUTO(source_free) struct source *branching =
        diamonds("#if X%1$d\n#include \"a%2$d.h\"\n#else\n#include \"b%2$d.h\"\n#endif\n");
    assert_in_range(strlen(branching->text), 1, 4 << 20);
    assert_non_null(branching->headers);
}

TEST(contents_are_checked)
{
    json_t *bad[] = {JSON("[]"),
                     JSON("{si}", "k.cl", 1),
                     JSON("{ss}", "k.cl", "a\rb"),
                     JSON("{ss#}", "k.cl", "a\0b", 3),
                     JSON("{ssss}", "k.cl", "", "inc/../../x.h", ""),
                     JSON("{ssss}", "k.cl", "", "", "")};
    for (size_t i = 0; i < COUNT(bad); i++) {
        assert_null(from_memory(bad[i]));
        assert_int_equal(err.code, ERR_BAD_JOB);
    }
    ASSEMBLE(source, "k.cl", "#include X\n", "../up.h", "", "/abs.h", "");
    assert_int_equal(json_object_size(source->headers), 1);
}

TEST(cleaning)
{
    const char bytes[] = "\xef\xbb\xbf"
                         "a\r\nb\rc \xc3\xa9 /* \xe9 */ \"\xe9"
                         "1\\\xe9\" \xc3";
    AUTO_BUF out = {0};
    source_clean(bytes, sizeof bytes - 1, &out);
    assert_string_equal(out.data, "a\nb\nc \xc3\xa9 /* \\351 */ \"\\3511\\351\" \\303");
}

TEST(macros_that_may_be_used)
{
    ASSEMBLE(plain, "k.cl", "int WGS = TI\\\nLE;\n#include X\n", "inc/h.h", "DEEP");
    assert_true(source_may_use(plain, "TILE"));
    assert_true(source_may_use(plain, "DEEP"));
    assert_false(source_may_use(plain, "WG"));
    assert_false(source_may_use(plain, "WGS_X"));
    ASSEMBLE(pasting, "k.cl", "#define SIZE(d) WG_##d\n");
    assert_true(source_may_use(pasting, "WG_X"));
    assert_false(source_may_use(pasting, "TILE"));
}

/* On disk. */

static int make_folder(void **state)
{
    return !(*state = mkdtemp(str_dup("/tmp/hone-source-XXXXXX")));
}

static int remove_folder(void **state)
{
    folder_remove(*state);
    free(*state);
    return 0;
}

static void put(const char *folder, const char *name, const char *text, size_t size)
{
    AUTO(free) char *path = path_join(folder, name);
    AUTO(free) char *parent = path_folder(path);
    assert_true(folder_make(parent, &err) && file_write(path, text, size ? size : strlen(text), &err));
}

static struct source *from_disk(const char *folder, json_t *contents)
{
    struct source_files files = {contents, folder};
    return source_assemble(&files, (const char *[]){"k.cl"}, 1, (const char *[]){"inc", "more"}, 2, &err);
}

static void computed_includes_take_the_folders(void **state)
{
    const char *layout[] = {"k.cl",           "\xef\xbb\xbf#include NAME\r\n",
                            "beside.h",       "",
                            "other/no.h",     "",
                            "inc/a.h",        "FIRST",
                            "more/a.h",       "SECOND",
                            "inc/notes.txt",  "",
                            "inc/.git/x.h",   "",
                            "more/deep/b.cl", "#include \"../../other/t.tab\"\n",
                            "other/t.tab",    "TABLE"};
    struct hash hashes[2];
    for (int copy = 0; copy < 2; copy++) {
        AUTO(free) char *folder = str_format("%s/%d", (char *)*state, copy);
        for (size_t i = 0; i < COUNT(layout); i += 2)
            put(folder, layout[i], layout[i + 1], 0);
        put(folder, "inc/wide.h", "a\0b\0", 4);
        AUTO(free) char *link = path_join(folder, "inc/loop");
        assert_int_equal(symlink(".", link), 0);

        json_t *contents = JSON("{}");
        AUTO(source_free) struct source *client = from_disk(folder, contents);
        assert_non_null(client);
        assert_string_equal(client->text, "#line 1 \"k.cl\"\n#include NAME\n");
        assert_int_equal(json_object_size(client->headers), 5);
        assert_string_equal(json_get_text(client->headers, "a.h"), "#line 1 \"inc/a.h\"\nFIRST\n");
        assert_contains(json_get_text(client->headers, "deep/b.cl"), "#include <.hone/");
        AUTO(source_free) struct source *daemon = from_memory(contents);
        assert_true(json_equal(client->headers, daemon->headers));
        assert_string_equal(client->hash.hex, daemon->hash.hex);
        hashes[copy] = client->hash;

        put(folder, "other/t.tab", "EDITED", 0);
        AUTO_JSON *again = JSON("{}");
        AUTO(source_free) struct source *edited = from_disk(folder, again);
        assert_string_not_equal(client->hash.hex, edited->hash.hex);
    }
    assert_string_equal(hashes[0].hex, hashes[1].hex);
}

static void files_that_are_not_text(void **state)
{
    AUTO_JSON *contents = JSON("{}");
    AUTO(free) char *path = path_join(*state, "k.cl");
    assert_int_equal(mkfifo(path, 0600), 0);
    assert_null(from_disk(*state, contents));
    put(*state, "k.cl", "\xff\xfek\0", 4);
    assert_null(from_disk(*state, contents));
    assert_contains(err.message, "k.cl: holds NUL bytes, so it is UTF-16");
}

/* A model of the preprocessor for `#if 0`, `#if 1`, #else, #endif and #line: each live name of the form
 * fFILE_LINE must be where it says it is. Returns how many there are. */
static size_t check_positions(const char *text)
{
    struct lexer lexer = {.text = text};
    AUTO_BUF word = {0};
    AUTO(free) char *file = str_dup("");
    uint64_t dead = 0; /* a stack of bits */
    uint32_t shift = 0, line;
    size_t count = 0;
    for (struct token token, name; (token = token_next(&lexer)).kind != TOKEN_END;) {
        if (token.kind == TOKEN_NAME && !dead) {
            AUTO(free) char *expected = str_format("%s_%u", file, token.line + shift);
            assert_string_equal(token_spell(text, token, &word), expected);
            count++;
        } else if (token.kind == TOKEN_DIRECTIVE) {
            if (!dead && token_line_directive(lexer, &line, &name)) {
                free(file);
                file = token_unquote(text, name);
                shift = line - token.line - 1;
            }
            token = token_next(&lexer);
            if (token_is(text, token, "if"))
                dead = dead << 1 | token_is(text, token_next(&lexer), "0");
            dead = token_is(text, token, "endif") ? dead >> 1 : dead ^ token_is(text, token, "else");
            while (token_next(&lexer).kind != TOKEN_DIRECTIVE_END)
                continue;
        }
    }
    return count;
}

TEST(property_every_live_line_keeps_its_place)
{
    size_t checked = 0;
    for (uint64_t seed = 0; seed < 300; seed++) {
        struct rng rng = {seed};
        json_t *contents = JSON("{ss}", "k.cl", "#include \"f0\"");
        for (int file = 0; file < 4; file++) {
            AUTO_BUF text = {0};
            int depth = 0;
            for (int line = 1; line < 16 || depth; line++) {
                uint64_t choice = line < 16 ? rng_below(&rng, 8) : 0;
                if (choice == 0 && depth)
                    buf_puts(&text, "#endif"), depth--;
                else if (choice == 1 && depth)
                    buf_puts(&text, "#else /*\n*/"), line++;
                else if (choice == 2)
                    buf_printf(&text, "#if %d", (int)rng_below(&rng, 2)), depth++;
                else if (choice == 3)
                    buf_printf(&text, " # include \\\n\"f%d\"", file + 1 + (int)rng_below(&rng, 2)), line++;
                else
                    buf_printf(&text, "f%d_%d", file, line);
                buf_puts(&text, line < 15 || depth || rng_below(&rng, 2) ? "\n" : "");
            }
            json_object_set_new(contents, (char[]){'f', '0' + file, 0}, JSON("s", text.data));
        }
        AUTO(source_free) struct source *source = from_memory(contents);
        checked += check_positions(source->text);
    }
    assert_true(checked > 3000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_each_file_and_resumes),
        cmocka_unit_test(sources_are_joined_in_order),
        cmocka_unit_test(too_many_files),
        cmocka_unit_test(resumes_after_every_branch),
        cmocka_unit_test(follows_the_authors_line_directives),
        cmocka_unit_test(a_header_cannot_run_into_its_includer),
        cmocka_unit_test(search_order),
        cmocka_unit_test(includes_that_are_nowhere),
        cmocka_unit_test(has_include_is_answered),
        cmocka_unit_test(guarded_files_are_written_once_where_that_is_sure),
        cmocka_unit_test(what_only_looks_guarded_is_written_again),
        cmocka_unit_test(a_guard_that_another_file_defines_hides_nothing),
        cmocka_unit_test(cycles_end),
        cmocka_unit_test(diamonds_stay_small),
        cmocka_unit_test(contents_are_checked),
        cmocka_unit_test(cleaning),
        cmocka_unit_test(macros_that_may_be_used),
        cmocka_unit_test(property_every_live_line_keeps_its_place),
        cmocka_unit_test_setup_teardown(computed_includes_take_the_folders, make_folder, remove_folder),
        cmocka_unit_test_setup_teardown(files_that_are_not_text, make_folder, remove_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
