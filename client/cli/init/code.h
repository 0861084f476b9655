/* A kernel's source as a list of words, for `hone init` to guess from. #if is ignored and macros are not
 * expanded, so whatever is read here is a guess that the compiler or `hone check` must bear out. */
#pragma once

#include "common/base/json.h"

struct code {
    const char **words; /* all that is outside directives, then each directive from "#" to "\n" */
    size_t count, directives;
    size_t first, last; /* the kernel's definition; everything, if that is not found */
    json_t *reached;    /* the words of the kernel and of the functions and macros that it uses, as keys */
    size_t dims;        /* how many dimensions that code asks about */
    struct arena arena;
};

void code_read(struct code *code, const char *text);
/* Sets what depends on the kernel. */
void code_focus(struct code *code, const char *kernel);
void code_clear(struct code *code);

/* "" beyond either end. */
const char *code_word(const struct code *code, size_t at);
/* Whether the words from `at` are these, which are separated by spaces; "_" is any. */
bool code_says(const struct code *code, size_t at, const char *words);
/* The bracket that closes the one at `at`. */
size_t code_closing(const struct code *code, size_t at);
/* The first of the characters `stops` from `at`, outside brackets; or the bracket that closes around `at`. */
size_t code_next(const struct code *code, size_t at, const char *stops);
size_t code_statement_end(const struct code *code, size_t at);
/* Where the value of a macro without parameters starts, or 0. */
size_t code_macro(const struct code *code, const char *name);
bool code_integer(const struct code *code, size_t at, long long *out);

/* The macros that `#ifndef` gives a whole number and that may matter to the kernel: name to number. */
json_t *code_defaults(const struct code *code);
/* A struct's fields as [{"name", "type", "rank"}], `rank` counting array dimensions; NULL if it is none. */
json_t *code_fields(const struct code *code, const char *type);
