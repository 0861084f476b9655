/* Numbers that change from launch to launch but not within one, and the conditions on them that a proof has
 * come to rest on. Pure.
 *
 * A *symbol* is an expression in the original launch that is never negative: `arg2`, `global_x`, or a product
 * such as `arg2 * arg3`. A *polynomial* is a linear form whose unknowns are symbols. One launch is *typical*:
 * it tells which conditions are worth asking for, and all of them are true of it. */
#pragma once

#include "reader/transform/kernel.h"
#include "reader/transform/solver.h"

enum { NO_SYMBOL = -1, SYMBOL_ONE = 0 };

/* Starts as symbols_new(). */
struct symbols {
    struct symbol {
        const char *text;
        int64_t typical, greatest;
        uint8_t powers[MAX_UNKNOWNS]; /* of the symbols that it is the product of */
        unsigned degree;
        bool needs_sign_test, is_of_range; /* the latter if it depends on a global size or offset */
    } list[MAX_UNKNOWNS];
    size_t count;
    struct linear *conditions; /* polynomials that must be at least 0 */
    size_t condition_count;
    struct arena arena;
};
struct symbols *symbols_new(void);
void symbols_free(struct symbols *symbols);
DEFINE_AUTO(struct symbols *, symbols_free)

/* These give a polynomial, which is lost where there is no room or the typical value is too large. */

/* An integer argument, which keeps the sign of its typical value. */
struct linear symbols_argument(struct symbols *symbols, size_t index, enum scalar type, int64_t typical);
/* A global size or offset. */
struct linear symbols_size(struct symbols *symbols, const char *text, int64_t typical);
/* max(a, 0) / max(b, 1), rounded down. */
struct linear symbols_quotient(struct symbols *symbols, const struct linear *a, const struct linear *b);
/* The greatest of some polynomials and of `least`, which is not negative. */
struct linear symbols_maximum(struct symbols *symbols, int64_t least, const struct linear *list,
                              size_t count);

/* These may give NO_SYMBOL. */
int symbol_product(struct symbols *symbols, int a, int b);
int symbol_ratio(struct symbols *symbols, int a, int b);

/* False if it is lost, or has a number too large to work with. */
bool symbols_typical(const struct symbols *symbols, const struct linear *polynomial, __int128 *out);
/* Of two with typical values, whether the first is the lower one there. A tie goes against the one that rests
 * on the range, which is often rounded up. */
bool symbols_is_lower(const struct symbols *symbols, const struct linear *a, const struct linear *b);
/* Of one with a typical value. The symbols own the text. */
const char *symbols_text(struct symbols *symbols, const struct linear *polynomial);

/* Makes it a condition that the polynomial is at least 0. False if the typical launch would fail that. */
bool symbols_require(struct symbols *symbols, struct linear polynomial);
/* Whether that is so wherever the conditions so far are true. */
bool symbols_imply(const struct symbols *symbols, const struct linear *polynomial);
/* Whether the others have each of the conditions too, but for those against wrapping around. */
bool symbols_ask_no_more(struct symbols *symbols, struct symbols *others);
/* Adds the conditions to the kernel's. */
void symbols_publish(struct symbols *symbols, struct kernel *kernel);
