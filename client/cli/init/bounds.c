#include "client/cli/init/bounds.h"

#include <math.h>

enum { MOST_STEPS = 2000, MAX_DEPTH = 40 };

/* `exact` if it is the same in every work-item, so that subtracting it makes a bound smaller. */
struct bound {
    const struct poly *most;
    bool exact;
};

struct reading {
    struct bounds *bounds;
    const struct code *code;
    struct arena *arena;
    size_t at, steps, depth;
};

struct known *bounds_known(const struct bounds *bounds, const char *name)
{
    for (size_t i = 0; i < bounds->known_count; i++)
        if (str_eq(bounds->known[i].name, name))
            return &bounds->known[i];
    return NULL;
}

bool is_limited_at(const struct code *code, size_t at)
{
    const char *before = code_word(code, at - 1);
    if (!*before || !strchr("(;&|", *before))
        return false;
    if (code_says(code, at + 1, "<") || code_says(code, at + 1, "<="))
        return !code_says(code, at + 2, "0");
    if ((!code_says(code, at + 1, ">=") && !code_says(code, at + 1, ">")) || code_says(code, at + 2, "0"))
        return false;
    return code_says(code, code_next(code, at, ";"), ") return") ||
           code_says(code, code_next(code, at, ";"), ") { return") ||
           code_says(code, code_next(code, code_closing(code, at) + 1, ";"), ") return");
}

static bool accept(struct reading *reading, const char *word)
{
    bool found = str_eq(code_word(reading->code, reading->at), word);
    reading->at += found;
    return found;
}

static struct bound read_sum(struct reading *reading);

static struct bound read_elsewhere(struct reading *reading, size_t at)
{
    size_t here = reading->at;
    reading->at = at;
    struct bound bound = read_sum(reading);
    reading->at = here;
    return bound;
}

static struct bound less_one(const struct reading *reading, const struct poly *poly)
{
    return (struct bound){poly_plus(reading->arena, poly, -1)};
}

static bool is_number(const struct poly *poly)
{
    return poly && !poly_degree(poly) && poly_constant_term(poly) > 0;
}

/* Dividing by a name only makes it smaller. */
static const struct poly *divide(struct arena *arena, const struct poly *a, const struct poly *b)
{
    return is_number(b) ? poly_multiply(arena, a, poly_number(arena, 1 / poly_constant_term(b))) : a;
}

/* Whether the `<` test at `test` is in the head of a statement that holds `use`. */
static bool governs(const struct code *code, size_t test, size_t use)
{
    size_t end = code_closing(code, test);
    while (code_says(code, end + 1, ")") || code_says(code, end + 1, "&&"))
        end = code_closing(code, end);
    return code_statement_end(code, end + 1) >= use;
}

static struct bound read_variable(struct reading *reading, size_t use)
{
    const struct code *code = reading->code;
    const char *name = code_word(code, use);
    for (size_t at = use; use < code->last && at-- > code->first;) {
        if (!str_eq(code->words[at], name))
            continue;
        const char *test = code_word(code, at + 1);
        if (str_eq(test, "=") && code_next(code, at, ",;") < use)
            return read_elsewhere(reading, at + 2);
        if (!is_limited_at(code, at) || (*test == '<' && !governs(code, at, use)))
            continue;
        const struct poly *limit = read_elsewhere(reading, at + 2).most;
        if (limit)
            return str_eq(test, "<") || str_eq(test, ">=") ? less_one(reading, limit) : (struct bound){limit};
    }
    size_t macro = code_macro(code, name);
    return macro ? read_elsewhere(reading, macro) : (struct bound){0};
}

static struct bound read_work_item_call(const struct reading *reading, const char *name, size_t dim)
{
    const struct poly *global = reading->bounds->global[dim], *local = reading->bounds->local[dim];
    const struct poly *size = strstr(name, "_global_")  ? global
                              : strstr(name, "_local_") ? local
                                                        : divide(reading->arena, global, local);
    if (str_ends(name, "_offset"))
        return (struct bound){poly_number(reading->arena, 0), true};
    return str_ends(name, "_id") ? less_one(reading, size) : (struct bound){size, true};
}

static struct bound read_call(struct reading *reading, const char *name)
{
    size_t open = reading->at, count = 0;
    struct bound args[3] = {0};
    long long dim;
    reading->at = code_closing(reading->code, open) + 1;
    if (str_starts(name, "get_") && code_integer(reading->code, open + 1, &dim) && dim < 3)
        return read_work_item_call(reading, name, dim);
    for (size_t at = open; at + 1 < reading->at && count < COUNT(args);
         at = code_next(reading->code, at + 1, ","))
        args[count++] = read_elsewhere(reading, at + 1);
    const struct poly *product = poly_multiply(reading->arena, args[0].most, args[1].most);
    if (str_eq(name, "mul24") || str_eq(name, "mad24"))
        return (struct bound){count == 3 ? poly_add(reading->arena, product, 1, args[2].most) : product};
    if (str_eq(name, "min") || str_eq(name, "max"))
        return (struct bound){args[args[0].exact == str_eq(name, "max") && args[1].most].most};
    return (struct bound){str_eq(name, "clamp") ? args[2].most : NULL};
}

static bool is_cast(const struct code *code, size_t at)
{
    static const char *const types[] = {"( int )",  "( uint )",  "( size_t )",
                                        "( long )", "( ulong )", "( unsigned"};
    for (size_t i = 0; i < COUNT(types); i++)
        if (code_says(code, at, types[i]))
            return true;
    return false;
}

static struct bound read_factor(struct reading *reading)
{
    const struct code *code = reading->code;
    while (is_cast(code, reading->at))
        reading->at = code_closing(code, reading->at) + 1;
    size_t at = reading->at++;
    const char *word = code_word(code, at);
    long long number;
    if (code_integer(code, at, &number))
        return (struct bound){poly_number(reading->arena, (double)number), true};
    if (str_eq(word, "(")) {
        reading->at = code_closing(code, at) + 1;
        return read_elsewhere(reading, at + 1);
    }
    if (code_says(code, reading->at, "("))
        return read_call(reading, word);
    bool is_element = code_says(code, reading->at, "[");
    if (is_element)
        reading->at = code_closing(code, reading->at) + 1;
    if (accept(reading, ".") || accept(reading, "->")) {
        reading->at++;
        return (struct bound){0};
    }
    struct known *known = bounds_known(reading->bounds, word);
    if (!known || known->is_buffer != is_element)
        return is_element ? (struct bound){0} : read_variable(reading, at);
    known->was_read = true;
    return (struct bound){known->value, !is_element};
}

static struct bound read_product(struct reading *reading)
{
    struct bound left = read_factor(reading);
    for (;;) {
        const char *sign = code_word(reading->code, reading->at);
        if (!accept(reading, "*") && !accept(reading, "/") && !accept(reading, "%"))
            return left;
        struct bound right = read_factor(reading);
        left = *sign == '%' ? less_one(reading, right.most)
                            : (struct bound){(*sign == '*' ? poly_multiply : divide)(reading->arena,
                                                                                     left.most, right.most),
                                             left.exact && right.exact};
    }
}

static struct bound read_terms(struct reading *reading)
{
    struct bound left = read_product(reading);
    for (bool minus; (minus = accept(reading, "-")) || accept(reading, "+");) {
        struct bound right = read_product(reading);
        if (!minus || right.exact)
            left.most = poly_add(reading->arena, left.most, minus ? -1 : 1, right.most);
        left.exact &= right.exact;
    }
    return left;
}

static struct bound read_bits(struct reading *reading)
{
    struct bound left = read_terms(reading);
    for (bool up; (up = accept(reading, "<<")) || accept(reading, ">>");) {
        const struct poly *bits = read_terms(reading).most;
        double scale = is_number(bits) ? exp2((up ? 1 : -1) * fmin(poly_constant_term(bits), 32)) : 0;
        left.most =
            poly_multiply(reading->arena, left.most, scale > 0 ? poly_number(reading->arena, scale) : NULL);
    }
    if (accept(reading, "&"))
        return (struct bound){read_terms(reading).most};
    return left;
}

static struct bound read_sum(struct reading *reading)
{
    if (reading->steps++ > MOST_STEPS || reading->depth == MAX_DEPTH)
        return (struct bound){0};
    reading->depth++;
    size_t choice = code_next(reading->code, reading->at, "?,;");
    struct bound bound = {0};
    /* Of `c ? a : b`, the side that varies. */
    if (code_says(reading->code, choice, "?")) {
        bound = read_elsewhere(reading, choice + 1);
        if (bound.exact)
            bound = read_elsewhere(reading, code_next(reading->code, choice, ":") + 1);
        bound.exact = false;
    } else {
        bound = read_bits(reading);
    }
    reading->depth--;
    return bound;
}

const struct poly *bound_of(struct bounds *bounds, size_t at)
{
    return read_sum(&(struct reading){bounds, bounds->code, bounds->arena, at}).most;
}
