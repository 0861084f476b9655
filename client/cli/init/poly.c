#include "client/cli/init/poly.h"

#include "common/base/buf.h"

#include <math.h>

static bool add_term(struct poly *poly, struct term term)
{
    for (struct term *like = poly->terms; like < poly->terms + poly->count; like++) {
        size_t same = 0;
        while (same < term.degree && str_eq(like->names[same], term.names[same]))
            same++;
        if (same < term.degree || like->degree != term.degree)
            continue;
        like->factor += term.factor;
        if (fabs(like->factor) < 1e-9)
            *like = poly->terms[--poly->count];
        return true;
    }
    if (poly->count == POLY_MAX_TERMS)
        return false;
    if (term.factor != 0)
        poly->terms[poly->count++] = term;
    return true;
}

static const struct poly *of_term(struct arena *arena, struct term term)
{
    struct poly *poly = ARENA_ARRAY(arena, struct poly, 1);
    add_term(poly, term);
    return poly;
}

const struct poly *poly_number(struct arena *arena, double number)
{
    return of_term(arena, (struct term){number});
}

const struct poly *poly_name(struct arena *arena, const char *name)
{
    return of_term(arena, (struct term){1, {name}, 1});
}

const struct poly *poly_add(struct arena *arena, const struct poly *a, double times, const struct poly *b)
{
    if (!a || !b)
        return NULL;
    struct poly *sum = arena_own(arena, mem_dup(a, sizeof *a));
    for (size_t i = 0; i < b->count; i++) {
        struct term term = b->terms[i];
        term.factor *= times;
        if (!add_term(sum, term))
            return NULL;
    }
    return sum;
}

const struct poly *poly_plus(struct arena *arena, const struct poly *a, double number)
{
    return poly_add(arena, a, 1, poly_number(arena, number));
}

static int by_name(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

const struct poly *poly_multiply(struct arena *arena, const struct poly *a, const struct poly *b)
{
    if (!a || !b || poly_degree(a) + poly_degree(b) > POLY_MAX_DEGREE)
        return NULL;
    struct poly *product = ARENA_ARRAY(arena, struct poly, 1);
    for (size_t i = 0; i < a->count; i++) {
        for (const struct term *other = b->terms; other < b->terms + b->count; other++) {
            struct term term = a->terms[i];
            term.factor *= other->factor;
            memcpy(term.names + term.degree, other->names, other->degree * sizeof *term.names);
            term.degree += other->degree;
            qsort(term.names, term.degree, sizeof *term.names, by_name);
            if (!add_term(product, term))
                return NULL;
        }
    }
    return product;
}

size_t poly_degree(const struct poly *poly)
{
    size_t degree = 0;
    for (size_t i = 0; i < poly->count; i++)
        degree = MAX(degree, poly->terms[i].degree);
    return degree;
}

double poly_constant_term(const struct poly *poly)
{
    for (size_t i = 0; i < poly->count; i++)
        if (!poly->terms[i].degree)
            return poly->terms[i].factor;
    return 0;
}

static void print_term(const struct term *term, struct buf *out)
{
    bool divided = term->degree && term->factor < 1;
    const char *separator = "";
    buf_puts(out, divided ? "ceil_div(" : "");
    if (!term->degree || term->factor > 1) {
        buf_printf(out, "%.0f", ceil(term->factor));
        separator = " * ";
    }
    for (size_t i = 0; i < term->degree; i++, separator = " * ")
        buf_printf(out, "%s%s", separator, term->names[i]);
    if (divided)
        buf_printf(out, ", %.0f)", floor(1 / term->factor + 1e-6));
}

char *poly_text(const struct poly *poly)
{
    AUTO_BUF text = {0};
    for (size_t degree = POLY_MAX_DEGREE + 1; degree--;) {
        for (const struct term *term = poly->terms; term < poly->terms + poly->count; term++) {
            if (term->degree == degree && term->factor > 0) {
                buf_puts(&text, text.size ? " + " : "");
                print_term(term, &text);
            }
        }
    }
    return text.size ? buf_take(&text) : str_dup("1");
}
