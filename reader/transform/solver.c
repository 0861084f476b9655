/* Equations are substituted, which is exact. Inequalities go by Fourier-Motzkin elimination, and each row is
 * divided by the gcd of its factors, which cuts off solutions that are not whole. A row that overflows is
 * dropped: that can only add solutions. */
#include "reader/transform/solver.h"

#include <assert.h>

enum { MAX_ROWS = 400, MAX_NONZERO = 5, MAX_MULTIPLES = 4, MAX_CASE_ROWS = MAX_NONZERO + 4 * MAX_MULTIPLES };

static __int128 magnitude(__int128 value)
{
    return value < 0 ? -value : value;
}

/* Leaves room to negate a result, or to add a few, without another check. */
static bool add_product(__int128 *sum, __int128 a, __int128 b)
{
    const __int128 most = (__int128)1 << 120;
    __int128 product;
    return !__builtin_mul_overflow(a, b, &product) && !__builtin_add_overflow(*sum, product, sum) &&
           *sum > -most && *sum < most;
}

static __int128 floor_divide(__int128 value, __int128 positive)
{
    return value / positive - (value % positive < 0);
}

static __int128 gcd(__int128 a, __int128 b)
{
    while (b) {
        __int128 rest = a % b;
        a = b;
        b = rest;
    }
    return magnitude(a);
}

static void accumulate(struct linear *sum, __int128 factor, const struct linear *form, size_t width)
{
    sum->is_lost |= form->is_lost || !add_product(&sum->constant, factor, form->constant);
    for (size_t i = 0; i < width; i++)
        if (form->factors[i])
            sum->is_lost |= !add_product(&sum->factors[i], factor, form->factors[i]);
}

struct linear linear_unit(size_t unknown)
{
    struct linear form = {0};
    form.factors[unknown] = 1;
    return form;
}

struct linear linear_add(struct linear a, __int128 factor, struct linear b)
{
    accumulate(&a, factor, &b, MAX_UNKNOWNS);
    return a.is_lost ? LINEAR_LOST : a;
}

static bool is_multiple(const struct linear *a, int sign, const struct linear *b, size_t width)
{
    for (size_t i = 0; i < width; i++)
        if (a->factors[i] != sign * b->factors[i])
            return false;
    return true;
}

bool linear_is_constant(const struct linear *form)
{
    return !form->is_lost && is_multiple(form, 0, form, MAX_UNKNOWNS);
}

bool linear_equal(const struct linear *a, const struct linear *b)
{
    return !a->is_lost && !b->is_lost && a->constant == b->constant && is_multiple(a, 1, b, MAX_UNKNOWNS);
}

__int128 linear_reduce(struct linear *form)
{
    __int128 divisor = magnitude(form->constant);
    for (size_t i = 0; i < MAX_UNKNOWNS; i++)
        divisor = gcd(divisor, form->factors[i]);
    if (divisor < 2)
        return divisor;
    for (size_t i = 0; i < MAX_UNKNOWNS; i++)
        form->factors[i] /= divisor;
    form->constant /= divisor;
    return divisor;
}

bool linear_is_in(const struct linear *form, uint64_t unknowns)
{
    for (size_t i = 0; i < MAX_UNKNOWNS; i++)
        if (form->factors[i] && !(unknowns >> i & 1))
            return false;
    return !form->is_lost;
}

/* Rows on their way through elimination: in lowest terms, and no two with the same factors. */
struct table {
    struct linear *rows;
    struct note {
        uint64_t hash;     /* of the factors, and linear in them */
        uint64_t unknowns; /* a bit for each that it has */
        __uint128_t roots; /* a bit for each of the first rows that went into it */
    } * notes;
    size_t count, width;
    const struct system *system;
    uint64_t kept;    /* a bit for each unknown that is not to be eliminated, and keeps its meaning */
    uint64_t bounded; /* the same for those whose bounds in the system still stand as rows */
    size_t root_count, eliminated;
    bool is_contradictory;
};

static void table_clear(struct table *table)
{
    free(table->rows);
    free(table->notes);
}

static bool spend(const struct table *table, size_t steps)
{
    size_t *work = table->system->work;
    *work -= MIN(*work, steps);
    return *work > 0;
}

/* Whether a row of several unknowns says no more than their bounds do. */
static bool is_within_bounds(const struct table *table, const struct linear *row, uint64_t unknowns)
{
    struct interval range;
    return (unknowns & (unknowns - 1)) && !(unknowns & ~table->bounded) &&
           system_bounds(table->system, row, &range) && range.least >= 0;
}

/* Changes the row. */
static void table_add(struct table *table, struct linear *row, __uint128_t roots)
{
    if (row->is_lost || !spend(table, table->count + table->width))
        return;
    __int128 divisor = 0;
    for (size_t i = 0; divisor != 1 && i < table->width; i++)
        divisor = gcd(divisor, row->factors[i]);
    if (!divisor) {
        table->is_contradictory |= row->constant < 0;
        return;
    }
    struct note note = {.roots = roots};
    for (size_t i = 0; i < table->width; i++) {
        if (divisor > 1)
            row->factors[i] /= divisor;
        note.hash = note.hash * 0x9e3779b97f4a7c15 + (uint64_t)row->factors[i];
        note.unknowns |= (uint64_t)(row->factors[i] != 0) << i;
    }
    row->constant = floor_divide(row->constant, divisor);
    for (size_t i = 0; i < table->count; i++) {
        struct linear *same = &table->rows[i];
        if (table->notes[i].hash != note.hash || !is_multiple(same, 1, row, table->width))
            continue;
        if (row->constant < same->constant) {
            same->constant = row->constant;
            table->notes[i] = note;
        }
        return;
    }
    if (table->count == MAX_ROWS || is_within_bounds(table, row, note.unknowns))
        return;
    size_t count = table->count;
    PUSH(table->notes, count) = note;
    PUSH(table->rows, table->count) = *row;
}

static void table_add_root(struct table *table, struct linear row)
{
    table_add(table, &row, (__uint128_t)1 << table->root_count++ % 128);
}

/* Moves out the rows that have an unknown, for the caller to put back what becomes of them. */
static struct table table_take(struct table *table, size_t x)
{
    struct table taken = {.width = table->width};
    for (size_t i = table->count; i--;) {
        if (!table->rows[i].factors[x])
            continue;
        size_t count = taken.count;
        PUSH(taken.notes, count) = table->notes[i];
        PUSH(taken.rows, taken.count) = table->rows[i];
        table->notes[i] = table->notes[--table->count];
        table->rows[i] = table->rows[table->count];
    }
    table->bounded &= ~((uint64_t)1 << x);
    return taken;
}

static bool may_eliminate(const struct table *table, size_t x)
{
    return !(table->kept >> x & 1);
}

/* Whether use_equation would get any further with it. */
static bool is_solvable(const struct table *table, const struct linear *equation)
{
    size_t count = 0;
    for (size_t i = 0; i < table->width; i++)
        if (equation->factors[i] && may_eliminate(table, i))
            count += magnitude(equation->factors[i]) == 1 ? 2 : 1;
    return count > 1;
}

/* A row that another holds down to 0. */
static const struct linear *find_equation(const struct table *table)
{
    for (size_t i = 0; i < table->count; i++)
        for (size_t j = 0; j < i; j++)
            if (table->notes[i].hash == -table->notes[j].hash &&
                table->rows[i].constant + table->rows[j].constant <= 0 &&
                is_multiple(&table->rows[i], -1, &table->rows[j], table->width) &&
                is_solvable(table, &table->rows[i]))
                return &table->rows[i];
    return NULL;
}

/* Puts x + sign * form in the place of the unknown x. */
static void substitute(struct table *table, size_t x, __int128 sign, const struct linear *form)
{
    SCOPED(table_clear) struct table old = table_take(table, x);
    for (size_t i = 0; i < old.count; i++) {
        accumulate(&old.rows[i], sign * old.rows[i].factors[x], form, old.width);
        table_add(table, &old.rows[i], old.notes[i].roots);
    }
}

/* Removes an unknown whose factor is 1 or -1. If there is none, takes one step of Euclid's algorithm toward
 * that, by a change of unknowns that maps whole numbers one to one. */
static void use_equation(struct table *table, struct linear equation)
{
    size_t x = 0;
    __int128 factor = 0;
    for (size_t i = 0; i < table->width; i++) {
        if (equation.factors[i] && may_eliminate(table, i) &&
            (!factor || magnitude(equation.factors[i]) < magnitude(factor))) {
            x = i;
            factor = equation.factors[i];
        }
    }
    assert(factor != 0);
    if (magnitude(factor) == 1) {
        substitute(table, x, -factor, &equation);
        return;
    }
    struct linear quotients = {0};
    for (size_t i = 0; i < table->width; i++)
        if (i != x)
            quotients.factors[i] = equation.factors[i] / factor;
    substitute(table, x, -1, &quotients);
}

/* Nothing is lost where all the lower bounds of an unknown, or all the upper ones, have a factor of 1. Such
 * unknowns go first, and then those that make the fewest rows. Gives the width if none is left. */
static size_t choose_unknown(const struct table *table)
{
    size_t best = table->width, least_cost = SIZE_MAX;
    for (size_t x = 0; x < table->width; x++) {
        size_t counts[2] = {0};
        bool is_steep[2] = {0};
        for (size_t i = 0; may_eliminate(table, x) && i < table->count; i++) {
            if (!(table->notes[i].unknowns >> x & 1))
                continue;
            __int128 factor = table->rows[i].factors[x];
            counts[factor > 0]++;
            is_steep[factor > 0] |= magnitude(factor) > 1;
        }
        size_t cost = counts[0] * counts[1];
        if (is_steep[0] && is_steep[1])
            cost += MAX_ROWS * MAX_ROWS;
        if (counts[0] + counts[1] && cost < least_cost) {
            best = x;
            least_cost = cost;
        }
    }
    return best;
}

static size_t count_bits(__uint128_t bits)
{
    return (size_t)__builtin_popcountll((uint64_t)bits) +
           (size_t)__builtin_popcountll((uint64_t)(bits >> 64));
}

/* After k eliminations, a sum of more than k + 1 of the first rows follows from the others (Chernikov). */
static void eliminate(struct table *table, size_t x)
{
    SCOPED(table_clear) struct table old = table_take(table, x);
    table->eliminated++;
    for (size_t i = 0; i < old.count; i++) {
        const struct linear *lower = &old.rows[i];
        for (size_t j = 0; lower->factors[x] > 0 && j < old.count; j++) {
            const struct linear *upper = &old.rows[j];
            __uint128_t roots = old.notes[i].roots | old.notes[j].roots;
            if (upper->factors[x] > 0 || count_bits(roots) > table->eliminated + 1)
                continue;
            __int128 common = gcd(lower->factors[x], upper->factors[x]);
            struct linear sum = {0};
            accumulate(&sum, -upper->factors[x] / common, lower, old.width);
            accumulate(&sum, lower->factors[x] / common, upper, old.width);
            table_add(table, &sum, roots);
        }
    }
}

static void add_bounds(struct table *table)
{
    const struct system *system = table->system;
    uint64_t used = 0;
    for (size_t i = 0; i < table->count; i++)
        used |= table->notes[i].unknowns;
    for (size_t x = 0; x < system->unknown_count; x++) {
        if (!(used >> x & 1))
            continue;
        struct linear above = LINEAR(-system->bounds[x].least), below = LINEAR(system->bounds[x].greatest);
        above.factors[x] = 1;
        below.factors[x] = -1;
        table_add_root(table, above);
        table_add_root(table, below);
        table->bounded |= (uint64_t)1 << x;
    }
}

/* What follows for the kept unknowns from the system and `count` more rows, which may have one more unknown.
 */
static struct table project(const struct system *system, const struct linear *more, size_t count,
                            uint64_t kept)
{
    struct table table = {.width = MIN(system->unknown_count + 1, MAX_UNKNOWNS),
                          .system = system,
                          .kept = kept,
                          .is_contradictory = system->is_contradictory};
    for (size_t i = 0; i < count; i++)
        table_add_root(&table, more[i]);
    for (size_t i = 0; i < system->row_count; i++)
        table_add_root(&table, system->rows[i]);
    add_bounds(&table);
    while (!table.is_contradictory && table.count && spend(&table, table.count * table.count / 2 + 1)) {
        const struct linear *equation = find_equation(&table);
        size_t x = equation ? 0 : choose_unknown(&table);
        if (x == table.width)
            return table;
        if (equation)
            use_equation(&table, *equation);
        else
            eliminate(&table, x);
    }
    table.count = 0;
    return table;
}

/* Whether the rows, with `count` more, have no solution. */
static bool refutes(const struct system *system, const struct linear *more, size_t count)
{
    SCOPED(table_clear) struct table table = project(system, more, count, 0);
    return table.is_contradictory;
}

/* The rows that make one case of the nonzero forms and the multiples. */
struct cases {
    const struct system *system;
    const struct exclusion *exclusion; /* may be NULL */
    struct linear rows[MAX_CASE_ROWS];
};

static bool is_excluded(const struct cases *cases, size_t count)
{
    const struct exclusion *exclusion = cases->exclusion;
    if (!exclusion)
        return false;
    SCOPED(table_clear) struct table table = project(cases->system, cases->rows, count, exclusion->kept);
    return table.is_contradictory || exclusion->rule_out(exclusion->context, table.rows, table.count);
}

/* Writes the rows for a count of that sign, and returns how many. */
static size_t rows_of_multiple(const struct multiple *multiple, int sign, struct linear *rows)
{
    if (sign) {
        rows[0] = linear_add(LINEAR(-1), sign, multiple->count);
        rows[1] = linear_add(linear_add(LINEAR(0), sign, multiple->product), -1, multiple->stride);
        return 2;
    }
    rows[0] = multiple->count;
    rows[1] = multiple->product;
    for (size_t i = 0; i < 2; i++)
        rows[2 + i] = linear_add(LINEAR(0), -1, rows[i]);
    return 4;
}

/* The first `count` rows stand for the signs taken so far, of `depth` forms. */
static bool refutes_each_case(struct cases *cases, size_t count, size_t depth)
{
    const struct system *system = cases->system;
    size_t nonzero = MIN(system->nonzero_count, MAX_NONZERO);
    if (refutes(system, cases->rows, count))
        return true;
    if (depth == nonzero + system->multiple_count)
        return is_excluded(cases, count);
    for (int sign = -1; sign <= 1; sign += depth < nonzero ? 2 : 1) {
        size_t added = 1;
        if (depth < nonzero)
            cases->rows[count] =
                linear_add(LINEAR(-1), sign, system->nonzero[system->nonzero_count - 1 - depth]);
        else
            added = rows_of_multiple(&system->multiples[depth - nonzero], sign, &cases->rows[count]);
        if (!refutes_each_case(cases, count + added, depth + 1))
            return false;
    }
    return true;
}

bool system_is_empty_under(const struct system *system, const struct exclusion *exclusion)
{
    return refutes_each_case(&(struct cases){system, exclusion}, 0, 0);
}

bool system_is_empty(const struct system *system)
{
    return system_is_empty_under(system, NULL);
}

/* With a further unknown that is at most the form, and has no bounds of its own. */
size_t system_ceilings(const struct system *system, const struct linear *form, uint64_t kept,
                       struct ceiling **out)
{
    size_t below = system->unknown_count, count = 0;
    *out = NULL;
    if (below == MAX_UNKNOWNS)
        return 0;
    struct linear row = linear_add(*form, -1, linear_unit(below));
    SCOPED(table_clear) struct table table = project(system, &row, 1, kept | (uint64_t)1 << below);
    for (size_t i = 0; i < table.count; i++) {
        struct ceiling ceiling = {table.rows[i], -table.rows[i].factors[below]};
        ceiling.limit.factors[below] = 0;
        if (ceiling.divisor > 0)
            PUSH(*out, count) = ceiling;
    }
    return count;
}

void system_clear(struct system *system)
{
    free(system->rows);
    free(system->nonzero);
    free(system->multiples);
}

struct linear system_unknown(struct system *system, struct interval bounds)
{
    if (system->unknown_count == MAX_UNKNOWNS)
        return LINEAR_LOST;
    system->bounds[system->unknown_count] = bounds;
    return linear_unit(system->unknown_count++);
}

bool system_bounds(const struct system *system, const struct linear *form, struct interval *out)
{
    struct interval sum = {form->constant, form->constant};
    for (size_t i = 0; i < system->unknown_count; i++) {
        __int128 factor = form->factors[i];
        struct interval ends = system->bounds[i];
        if (factor < 0)
            ends = (struct interval){ends.greatest, ends.least};
        if (factor && (!add_product(&sum.least, factor, ends.least) ||
                       !add_product(&sum.greatest, factor, ends.greatest)))
            return false;
    }
    if (!form->is_lost)
        *out = sum;
    return !form->is_lost;
}

void system_order(struct system *system, struct linear low, struct linear high)
{
    struct linear row = linear_add(high, -1, low);
    struct interval range;
    if (!system_bounds(system, &row, &range) || range.least >= 0)
        return;
    if (range.greatest < 0) {
        system->is_contradictory = true;
        return;
    }
    /* No unknown can stray further from its best end than the row has to spare. */
    for (size_t i = 0; i < system->unknown_count; i++) {
        struct interval *bounds = &system->bounds[i];
        if (row.factors[i] > 0)
            bounds->least = MAX(bounds->least, bounds->greatest - range.greatest / row.factors[i]);
        if (row.factors[i] < 0)
            bounds->greatest = MIN(bounds->greatest, bounds->least - range.greatest / row.factors[i]);
    }
    PUSH(system->rows, system->row_count) = row;
}

void system_differ(struct system *system, struct linear a, struct linear b)
{
    struct linear difference = linear_add(a, -1, b);
    struct interval range;
    if (!system_bounds(system, &difference, &range))
        return;
    if (range.least >= 0)
        system_order(system, LINEAR(1), difference);
    else if (range.greatest <= 0)
        system_order(system, difference, LINEAR(-1));
    else
        PUSH(system->nonzero, system->nonzero_count) = difference;
}

void system_multiple(struct system *system, struct linear product, struct linear count, struct linear stride)
{
    stride = linear_add(LINEAR(0), linear_reduce(&count), stride);
    if (!product.is_lost && !count.is_lost && !stride.is_lost && system->multiple_count < MAX_MULTIPLES)
        PUSH(system->multiples, system->multiple_count) = (struct multiple){product, count, stride};
}

bool system_implies(const struct system *system, struct linear low, struct linear high)
{
    struct linear excess = linear_add(linear_add(low, -1, high), -1, LINEAR(1));
    struct interval range;
    return system_bounds(system, &excess, &range) && (range.greatest < 0 || refutes(system, &excess, 1));
}

/* By bisection, unless the end is as near as it can be already, which is usual. */
static __int128 find_greatest(const struct system *system, struct linear form, struct interval range)
{
    for (__int128 guess = range.greatest - 1; range.least < range.greatest;) {
        if (system_implies(system, form, LINEAR(guess)))
            range.greatest = guess;
        else
            range.least = guess + 1;
        guess = floor_divide(range.least + range.greatest, 2);
    }
    return range.greatest;
}

bool system_extremes(const struct system *system, const struct linear *form, struct interval *out)
{
    if (!system_bounds(system, form, out))
        return false;
    out->greatest = find_greatest(system, *form, *out);
    out->least = -find_greatest(system, linear_add(LINEAR(0), -1, *form),
                                (struct interval){-out->greatest, -out->least});
    return true;
}
