#include "reader/transform/affine_symbols.h"

#include <assert.h>

enum { MAX_STRIDES = 4, MAX_DIVISION_STEPS = 24, MAX_TELLING_BOUND = 1 << 30 };

static struct linear negated(struct linear form)
{
    return linear_add(LINEAR(0), -1, form);
}

bool affine_is_steady(const struct affine *affine, const struct linear *form)
{
    return linear_is_in(form, affine->steady);
}

static struct term term_of(const struct affine *affine, size_t unknown)
{
    return affine->terms[unknown].symbol == SYMBOL_ONE ? (struct term){SYMBOL_ONE, (int)unknown}
                                                       : affine->terms[unknown];
}

static struct linear polynomial_of(const struct affine *affine, const struct linear *form)
{
    if (form->is_lost)
        return LINEAR_LOST;
    assert(affine_is_steady(affine, form));
    struct linear polynomial = LINEAR(form->constant);
    for (size_t i = 0; i < affine->system.unknown_count; i++)
        if (form->factors[i])
            polynomial.factors[affine->terms[i].symbol] = form->factors[i];
    return polynomial;
}

/* Products */

static struct linear add_term(struct affine *affine, struct term term, struct interval bounds)
{
    size_t unknown = affine->system.unknown_count;
    if (unknown == MAX_UNKNOWNS)
        return LINEAR_LOST;
    affine->terms[unknown] = term;
    if (term.base == NO_BASE)
        affine->steady |= (uint64_t)1 << unknown;
    else
        affine->vague |= (affine->vague >> term.base & 1) << unknown;
    return system_unknown(&affine->system, bounds);
}

/* As a steady form. Lost where it is no more than a type's bound, which would only make work. */
static struct linear telling_greatest(struct affine *affine, struct linear form)
{
    struct linear greatest = affine_greatest(affine, form);
    __int128 typical;
    if (!symbols_typical(affine->symbols, &greatest, &typical) || typical > MAX_TELLING_BOUND)
        return LINEAR_LOST;
    return affine_from_polynomial(affine, greatest);
}

/* From low <= x <= high follows s * low <= s * x <= s * high. */
static struct linear add_product(struct affine *affine, struct term term, struct linear symbol)
{
    struct linear base = linear_unit((size_t)term.base);
    struct linear widest = linear_add(LINEAR(0), affine->symbols->list[term.symbol].greatest, base);
    struct interval ends;
    if (!system_bounds(&affine->system, &widest, &ends))
        return LINEAR_LOST;
    struct linear high = affine_multiply(affine, symbol, telling_greatest(affine, base));
    struct linear low = affine_multiply(affine, symbol, negated(telling_greatest(affine, negated(base))));
    struct linear product =
        add_term(affine, term, (struct interval){MIN(ends.least, 0), MAX(ends.greatest, 0)});
    system_order(&affine->system, low, product);
    system_order(&affine->system, product, high);
    return product;
}

static struct linear term_value(struct affine *affine, struct term term)
{
    if (term.symbol == NO_SYMBOL)
        return LINEAR_LOST;
    if (term.symbol == SYMBOL_ONE)
        return term.base == NO_BASE ? LINEAR(1) : linear_unit((size_t)term.base);
    for (size_t i = 0; i < affine->system.unknown_count; i++)
        if (affine->terms[i].symbol == term.symbol && affine->terms[i].base == term.base)
            return linear_unit(i);
    if (term.base == NO_BASE)
        return add_term(affine, term, (struct interval){0, affine->symbols->list[term.symbol].greatest});
    return add_product(affine, term, term_value(affine, (struct term){term.symbol, NO_BASE}));
}

struct linear affine_from_polynomial(struct affine *affine, struct linear polynomial)
{
    struct linear form = polynomial.is_lost ? LINEAR_LOST : LINEAR(polynomial.constant);
    for (size_t i = 0; !form.is_lost && i < affine->symbols->count; i++)
        if (polynomial.factors[i])
            form =
                linear_add(form, polynomial.factors[i], term_value(affine, (struct term){(int)i, NO_BASE}));
    return form;
}

static struct linear times_symbol(struct affine *affine, const struct linear *form, int symbol)
{
    struct linear sum =
        linear_add(LINEAR(0), form->constant, term_value(affine, (struct term){symbol, NO_BASE}));
    for (size_t i = 0; !sum.is_lost && i < MAX_UNKNOWNS; i++) {
        if (!form->factors[i])
            continue;
        struct term term = term_of(affine, i);
        term.symbol = symbol_product(affine->symbols, term.symbol, symbol);
        sum = linear_add(sum, form->factors[i], term_value(affine, term));
    }
    return sum;
}

struct linear affine_multiply(struct affine *affine, struct linear a, struct linear b)
{
    if (a.is_lost || b.is_lost)
        return LINEAR_LOST;
    const struct linear *steady = affine_is_steady(affine, &a) ? &a : &b, *other = steady == &a ? &b : &a;
    assert(affine_is_steady(affine, steady));
    struct linear sum = linear_add(LINEAR(0), steady->constant, *other);
    for (size_t i = 0; !sum.is_lost && i < MAX_UNKNOWNS; i++)
        if (steady->factors[i])
            sum = linear_add(sum, steady->factors[i], times_symbol(affine, other, affine->terms[i].symbol));
    return sum;
}

void affine_bound_product(struct affine *affine, struct linear product, struct linear a, struct linear b)
{
    struct system *system = &affine->system;
    if (!affine->steady || !system_implies(system, LINEAR(0), a) || !system_implies(system, LINEAR(0), b))
        return;
    struct linear first = telling_greatest(affine, a), second = telling_greatest(affine, b);
    system_order(system, LINEAR(0), product);
    system_order(system, product, affine_multiply(affine, first, second));
}

struct linear affine_steady_quotient(struct affine *affine, struct linear a, struct linear b)
{
    struct linear above = polynomial_of(affine, &a), below = polynomial_of(affine, &b);
    return affine_from_polynomial(affine, symbols_quotient(affine->symbols, &above, &below));
}

/* min(a, b) = a - max(a - b, 0) */
struct linear affine_steady_minimum(struct affine *affine, struct linear a, struct linear b)
{
    struct linear difference = linear_add(a, -1, b), polynomial = polynomial_of(affine, &difference);
    struct linear excess =
        affine_from_polynomial(affine, symbols_maximum(affine->symbols, 0, &polynomial, 1));
    system_order(&affine->system, difference, excess);
    return linear_add(a, -1, excess);
}

/* Bounds and conditions */

struct linear affine_greatest(struct affine *affine, struct linear form)
{
    struct interval ends;
    if (affine_is_steady(affine, &form))
        return polynomial_of(affine, &form);
    if (!affine->steady)
        return system_extremes(&affine->system, &form, &ends) ? LINEAR(ends.greatest) : LINEAR_LOST;
    struct linear constant = LINEAR(form.constant);
    form.constant = 0;
    AUTO(free) struct ceiling *ceilings = NULL;
    size_t count = system_ceilings(&affine->system, &form, affine->steady, &ceilings);
    struct ceiling best = {LINEAR_LOST, 1};
    for (size_t i = 0; i < count; i++) {
        struct ceiling ceiling = {polynomial_of(affine, &ceilings[i].limit), ceilings[i].divisor};
        struct linear left = linear_add(LINEAR(0), best.divisor, ceiling.limit);
        struct linear right = linear_add(LINEAR(0), ceiling.divisor, best.limit);
        __int128 typical;
        /* No quotient of symbols is below 0. */
        if (!symbols_typical(affine->symbols, &left, &typical) || ceiling.divisor > INT16_MAX ||
            (ceiling.divisor > 1 && typical < 0))
            continue;
        if (!symbols_typical(affine->symbols, &right, &typical) ||
            symbols_is_lower(affine->symbols, &left, &right))
            best = ceiling;
    }
    if (best.divisor > 1)
        best.limit = symbols_quotient(affine->symbols, &best.limit, &LINEAR(best.divisor));
    return linear_add(best.limit, 1, constant);
}

bool affine_ensure(struct affine *affine, struct linear low, struct linear high)
{
    if (system_implies(&affine->system, low, high))
        return true;
    return affine->steady &&
           symbols_require(affine->symbols, negated(affine_greatest(affine, linear_add(low, -1, high))));
}

/* Requires that a row be negative: one that is already, or else the one that is furthest so. */
static bool rule_out_case(void *context, const struct linear *rows, size_t count)
{
    struct affine *affine = context;
    struct linear lowest = LINEAR_LOST;
    for (size_t i = 0; i < count; i++) {
        struct linear row = polynomial_of(affine, &rows[i]), opposite = linear_add(LINEAR(-1), -1, row);
        __int128 typical;
        if (!symbols_typical(affine->symbols, &row, &typical) || typical >= 0)
            continue;
        if (symbols_imply(affine->symbols, &opposite))
            return true;
        if (lowest.is_lost || symbols_is_lower(affine->symbols, &row, &lowest))
            lowest = row;
    }
    return symbols_require(affine->symbols, linear_add(LINEAR(-1), -1, lowest));
}

bool affine_rule_out(struct affine *affine)
{
    struct exclusion exclusion = {affine->steady, rule_out_case, affine};
    return system_is_empty_under(&affine->system, affine->steady ? &exclusion : NULL);
}

/* Strides */

/* The polynomial that an unknown is multiplied by in a form, in lowest terms. */
static struct linear stride_of(const struct affine *affine, const struct linear *form, size_t base)
{
    struct linear stride = LINEAR(form->factors[base]);
    for (size_t i = 0; i < affine->system.unknown_count; i++)
        if (affine->terms[i].symbol != SYMBOL_ONE && affine->terms[i].base == (int)base)
            stride.factors[affine->terms[i].symbol] = form->factors[i];
    linear_reduce(&stride);
    __int128 typical;
    if (linear_is_constant(&stride) || !symbols_typical(affine->symbols, &stride, &typical))
        return LINEAR_LOST;
    return typical < 0 ? negated(stride) : stride;
}

/* The symbol of the highest degree in a polynomial. */
static int leading_symbol(const struct symbols *symbols, const struct linear *polynomial)
{
    int lead = SYMBOL_ONE;
    for (size_t i = 0; i < symbols->count; i++)
        if (polynomial->factors[i] && symbols->list[i].degree >= symbols->list[lead].degree)
            lead = (int)i;
    return lead;
}

/* Of the innermost subscript that has one: the others are often multiples of it. Lost if there is none. */
static struct linear least_stride(const struct affine *affine, const struct linear *form)
{
    const struct symbols *symbols = affine->symbols;
    struct linear least = LINEAR_LOST;
    unsigned least_degree = 0;
    for (size_t base = 0; base < affine->system.unknown_count; base++) {
        if (affine->terms[base].symbol != SYMBOL_ONE)
            continue;
        struct linear stride = stride_of(affine, form, base);
        unsigned degree = symbols->list[leading_symbol(symbols, &stride)].degree;
        if (!stride.is_lost && (least.is_lost || degree < least_degree ||
                                (degree == least_degree && symbols_is_lower(symbols, &stride, &least)))) {
            least = stride;
            least_degree = degree;
        }
    }
    return least;
}

/* A term of the form, divided by `factor` times a symbol; lost if none can be. */
static struct linear divide_a_term(struct affine *affine, const struct linear *form, __int128 factor,
                                   int symbol)
{
    for (size_t i = 0; i < affine->system.unknown_count; i++) {
        if (!form->factors[i] || form->factors[i] % factor)
            continue;
        struct term term = term_of(affine, i);
        term.symbol = symbol_ratio(affine->symbols, term.symbol, symbol);
        if (term.symbol != NO_SYMBOL)
            return linear_add(LINEAR(0), form->factors[i] / factor, term_value(affine, term));
    }
    return LINEAR_LOST;
}

/* By long division. Any quotient would be sound, since the product is worked out from it. */
static void find_strides(struct affine *affine, struct linear form, size_t depth)
{
    struct linear polynomial =
        form.is_lost || depth == MAX_STRIDES ? LINEAR_LOST : least_stride(affine, &form);
    struct linear stride = affine_from_polynomial(affine, polynomial);
    if (stride.is_lost || !affine_ensure(affine, LINEAR(0), stride))
        return;
    int lead = leading_symbol(affine->symbols, &polynomial);
    struct linear count = LINEAR(0), rest = form;
    for (size_t step = 0; step < MAX_DIVISION_STEPS; step++) {
        struct linear part = divide_a_term(affine, &rest, polynomial.factors[lead], lead);
        if (part.is_lost)
            break;
        count = linear_add(count, 1, part);
        rest = linear_add(rest, -1, affine_multiply(affine, part, stride));
    }
    if (linear_is_constant(&count))
        return;
    system_multiple(&affine->system, linear_add(form, -1, rest), count, stride);
    find_strides(affine, count, depth + 1);
    find_strides(affine, rest, depth + 1);
}

void affine_find_strides(struct affine *affine, struct linear form)
{
    find_strides(affine, form, 0);
}
