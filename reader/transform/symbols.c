#include "reader/transform/symbols.h"

#include "common/base/buf.h"

#include <assert.h>
#include <inttypes.h>

enum { MAX_TEXT = 200, MAX_DEGREE = 6, MAX_CONDITIONS = 24 };
static const int64_t MAX_FACTOR = (int64_t)1 << 40, MAX_PRODUCT = (int64_t)1 << 62;
/* A condition with a constant above this is there to keep something from wrapping around. */
static const int64_t FAR = (int64_t)1 << 29;

struct symbols *symbols_new(void)
{
    struct symbols *symbols = NEW(struct symbols);
    symbols->list[symbols->count++] = (struct symbol){"1", 1, 1};
    return symbols;
}

void symbols_free(struct symbols *symbols)
{
    if (!symbols)
        return;
    free(symbols->conditions);
    arena_clear(&symbols->arena);
    free(symbols);
}

#define OWN_TEXT(symbols, ...) ((const char *)arena_own(&(symbols)->arena, str_format(__VA_ARGS__)))

/* Polynomials */

bool symbols_typical(const struct symbols *symbols, const struct linear *polynomial, __int128 *out)
{
    __int128 sum = polynomial->constant;
    for (size_t i = 0; i < symbols->count; i++) {
        if (polynomial->factors[i] > MAX_FACTOR || polynomial->factors[i] < -MAX_FACTOR)
            return false;
        sum += polynomial->factors[i] * symbols->list[i].typical;
    }
    *out = sum;
    return !polynomial->is_lost && polynomial->constant >= -(__int128)UINT64_MAX &&
           polynomial->constant <= (__int128)UINT64_MAX;
}

static bool is_of_range(const struct symbols *symbols, const struct linear *polynomial)
{
    for (size_t i = 0; i < symbols->count; i++)
        if (polynomial->factors[i] && symbols->list[i].is_of_range)
            return true;
    return false;
}

/* Of one with a typical value, whether it is at most INT32_MAX in every launch. */
static bool is_narrow(const struct symbols *symbols, const struct linear *polynomial)
{
    __int128 sum = polynomial->constant;
    for (size_t i = 0; i < symbols->count; i++)
        sum += MAX(polynomial->factors[i], 0) * symbols->list[i].greatest;
    return sum <= INT32_MAX;
}

bool symbols_is_lower(const struct symbols *symbols, const struct linear *a, const struct linear *b)
{
    __int128 first = 0, second = 0;
    symbols_typical(symbols, a, &first);
    symbols_typical(symbols, b, &second);
    return first != second ? first < second : is_of_range(symbols, a) < is_of_range(symbols, b);
}

/* Appends the terms that have a sign, as if they had none. */
static void print_terms(const struct symbols *symbols, const struct linear *polynomial, int sign,
                        const char *between, struct buf *out)
{
    for (size_t i = 0; i < symbols->count; i++) {
        __int128 factor = sign * polynomial->factors[i];
        if (factor <= 0)
            continue;
        buf_puts(out, out->size ? between : "");
        if (factor > 1)
            buf_printf(out, "%" PRIu64 " * ", (uint64_t)factor);
        buf_puts(out, symbols->list[i].text);
    }
    if (sign * polynomial->constant > 0)
        buf_printf(out, "%s%" PRIu64, out->size ? between : "", (uint64_t)(sign * polynomial->constant));
    if (!out->size)
        buf_puts(out, "0");
}

const char *symbols_text(struct symbols *symbols, const struct linear *polynomial)
{
    AUTO_BUF text = {0};
    print_terms(symbols, polynomial, 1, " + ", &text);
    print_terms(symbols, polynomial, -1, " - ", &text);
    return arena_own(&symbols->arena, buf_take(&text));
}

/* Conditions */

/* No symbol is negative, so a sum is no less than another whose factors are all no greater. */
static bool follows_from(const struct linear *condition, const struct linear *known)
{
    __int128 scale = known->constant > 0 ? MAX(condition->constant / known->constant, 1) : 1;
    struct linear spare = linear_add(*condition, -scale, *known);
    for (size_t i = 0; i < MAX_UNKNOWNS; i++)
        if (spare.factors[i] < 0)
            return false;
    return !spare.is_lost && spare.constant >= 0;
}

bool symbols_imply(const struct symbols *symbols, const struct linear *polynomial)
{
    bool follows = follows_from(polynomial, &LINEAR(0));
    for (size_t i = 0; !follows && i < symbols->condition_count; i++)
        follows = follows_from(polynomial, &symbols->conditions[i]);
    return follows;
}

/* Each launch pays for each condition, so those that few launches come near are made one. */
static struct linear merged(const struct symbols *symbols, struct linear condition)
{
    for (size_t i = 0; condition.constant > FAR && i < symbols->condition_count; i++) {
        struct linear both = symbols->conditions[i];
        if (both.constant < condition.constant / 4 || condition.constant < both.constant / 4)
            continue;
        both.constant = MIN(both.constant, condition.constant);
        for (size_t j = 0; j < symbols->count; j++)
            both.factors[j] = MIN(both.factors[j], condition.factors[j]);
        __int128 spare;
        if (symbols_typical(symbols, &both, &spare) && spare >= 0)
            return both;
    }
    return condition;
}

bool symbols_require(struct symbols *symbols, struct linear polynomial)
{
    __int128 spare;
    polynomial.constant = MIN(polynomial.constant, MAX_PRODUCT);
    if (!symbols_typical(symbols, &polynomial, &spare) || spare < 0)
        return false;
    if (symbols_imply(symbols, &polynomial))
        return true;
    polynomial = merged(symbols, polynomial);
    size_t kept = 0;
    for (size_t i = 0; i < symbols->condition_count; i++)
        if (!follows_from(&symbols->conditions[i], &polynomial))
            symbols->conditions[kept++] = symbols->conditions[i];
    if (kept == MAX_CONDITIONS)
        return false;
    if (kept == symbols->condition_count)
        PUSH(symbols->conditions, symbols->condition_count) = polynomial;
    symbols->conditions[kept] = polynomial;
    symbols->condition_count = kept + 1;
    return true;
}

bool symbols_ask_no_more(struct symbols *symbols, struct symbols *others)
{
    for (size_t i = 0; i < symbols->condition_count; i++) {
        const char *text = symbols_text(symbols, &symbols->conditions[i]);
        bool is_asked = symbols->conditions[i].constant > FAR;
        for (size_t j = 0; !is_asked && j < others->condition_count; j++)
            is_asked = str_eq(text, symbols_text(others, &others->conditions[j]));
        if (!is_asked)
            return false;
    }
    return true;
}

void symbols_publish(struct symbols *symbols, struct kernel *kernel)
{
    for (size_t i = 0; i < symbols->count; i++)
        if (symbols->list[i].needs_sign_test)
            kernel_require(kernel, "%s >= 0", symbols->list[i].text);
    for (size_t i = 0; i < symbols->condition_count; i++) {
        AUTO_BUF low = {0};
        AUTO_BUF high = {0};
        print_terms(symbols, &symbols->conditions[i], -1, " + ", &low);
        print_terms(symbols, &symbols->conditions[i], 1, " + ", &high);
        kernel_require(kernel, "%s <= %s", low.data, high.data);
    }
}

/* Symbols */

static struct linear polynomial_of(int symbol)
{
    assert(symbol != SYMBOL_ONE);
    return symbol == NO_SYMBOL ? LINEAR_LOST : linear_unit((size_t)symbol);
}

/* Unless it `is_bounded`, it becomes a condition that the symbol is at most its `greatest`. */
static int add_symbol(struct symbols *symbols, struct symbol symbol, bool is_bounded)
{
    for (size_t i = 0; i < symbols->count; i++)
        if (str_eq(symbols->list[i].text, symbol.text))
            return (int)i;
    if (symbols->count == MAX_UNKNOWNS || strlen(symbol.text) > MAX_TEXT || symbol.typical > symbol.greatest)
        return NO_SYMBOL;
    assert(symbol.typical >= 0);
    int index = (int)symbols->count++;
    if (!symbol.degree)
        symbol.degree = symbol.powers[index] = 1;
    symbols->list[index] = symbol;
    if (is_bounded || symbols_require(symbols, linear_add(LINEAR(symbol.greatest), -1, polynomial_of(index))))
        return index;
    symbols->count--;
    return NO_SYMBOL;
}

struct linear symbols_argument(struct symbols *symbols, size_t index, enum scalar type, int64_t typical)
{
    if (typical < scalar_min(type) || typical > scalar_max(type) || typical < -INT32_MAX)
        return LINEAR_LOST;
    int sign = typical < 0 ? -1 : 1;
    __int128 greatest = sign < 0 ? -scalar_min(type) : scalar_max(type);
    struct symbol symbol = {OWN_TEXT(symbols, sign < 0 ? "(-arg%zu)" : "arg%zu", index), sign * typical,
                            (int64_t)MIN(greatest, INT32_MAX), .needs_sign_test = scalar_is_signed(type)};
    return linear_add(LINEAR(0), sign, polynomial_of(add_symbol(symbols, symbol, greatest <= INT32_MAX)));
}

struct linear symbols_size(struct symbols *symbols, const char *text, int64_t typical)
{
    if (!text[strspn(text, "0123456789")])
        return LINEAR(typical);
    struct symbol symbol = {OWN_TEXT(symbols, "%s", text), typical, INT32_MAX, .is_of_range = true};
    return typical < 0 ? LINEAR_LOST : polynomial_of(add_symbol(symbols, symbol, false));
}

struct linear symbols_maximum(struct symbols *symbols, int64_t least, const struct linear *list, size_t count)
{
    struct symbol symbol = {.greatest = INT32_MAX};
    __int128 most = least;
    bool is_bounded = true;
    AUTO_BUF others = {0};
    for (size_t i = 0; i < count; i++) {
        __int128 typical;
        if (!symbols_typical(symbols, &list[i], &typical) || typical > INT32_MAX)
            return LINEAR_LOST;
        most = MAX(most, typical);
        bool is_needless = false;
        for (size_t j = 0; j < i; j++)
            is_needless |= linear_equal(&list[i], &list[j]);
        if (linear_is_constant(&list[i]))
            least = (int64_t)MAX(least, typical);
        else if (!is_needless)
            buf_printf(&others, "%s, ", symbols_text(symbols, &list[i]));
        symbol.is_of_range |= is_of_range(symbols, &list[i]);
        is_bounded &= is_narrow(symbols, &list[i]);
    }
    if (!others.size)
        return LINEAR(least);
    symbol.text = OWN_TEXT(symbols, "max(%s%" PRId64 ")", others.data, least);
    symbol.typical = (int64_t)most;
    return polynomial_of(add_symbol(symbols, symbol, is_bounded));
}

/* Its text, raised to `least` if it might be below that. */
static const char *at_least(struct symbols *symbols, const struct linear *polynomial, int least)
{
    struct linear spare = linear_add(*polynomial, -1, LINEAR(least));
    const char *text = symbols_text(symbols, polynomial);
    if (!follows_from(&spare, &LINEAR(0)))
        return OWN_TEXT(symbols, "max(%s, %d)", text, least);
    return strchr(text, ' ') ? OWN_TEXT(symbols, "(%s)", text) : text;
}

struct linear symbols_quotient(struct symbols *symbols, const struct linear *a, const struct linear *b)
{
    __int128 above, below;
    if (!symbols_typical(symbols, a, &above) || !symbols_typical(symbols, b, &below))
        return LINEAR_LOST;
    __int128 typical = MAX(above, 0) / MAX(below, 1);
    if (linear_is_constant(a) && linear_is_constant(b))
        return LINEAR(typical);
    if (typical > INT32_MAX)
        return LINEAR_LOST;
    struct symbol symbol = {OWN_TEXT(symbols, "(%s // %s)", at_least(symbols, a, 0), at_least(symbols, b, 1)),
                            (int64_t)typical, INT32_MAX,
                            .is_of_range = is_of_range(symbols, a) || is_of_range(symbols, b)};
    return polynomial_of(add_symbol(symbols, symbol, is_narrow(symbols, a)));
}

/* a times b to the power of `sign` */
static int combine(struct symbols *symbols, int a, int sign, int b)
{
    struct symbol symbol = {0};
    __int128 typical = 1, greatest = 1;
    AUTO_BUF text = {0};
    for (size_t i = 0; i < symbols->count; i++) {
        const struct symbol *factor = &symbols->list[i];
        int power = symbols->list[a].powers[i] + sign * symbols->list[b].powers[i];
        assert(power >= 0);
        symbol.powers[i] = (uint8_t)power;
        for (; power > 0; power--, symbol.degree++) {
            typical = MIN(typical * factor->typical, (__int128)MAX_PRODUCT + 1);
            greatest = MIN(greatest * factor->greatest, (__int128)MAX_PRODUCT + 1);
            symbol.is_of_range |= factor->is_of_range;
            buf_printf(&text, "%s%s", text.size ? " * " : "", factor->text);
        }
    }
    if (!symbol.degree || symbol.degree > MAX_DEGREE)
        return symbol.degree ? NO_SYMBOL : SYMBOL_ONE;
    symbol.text = arena_own(&symbols->arena, buf_take(&text));
    symbol.typical = (int64_t)typical;
    symbol.greatest = (int64_t)MIN(greatest, MAX_PRODUCT);
    return add_symbol(symbols, symbol, greatest <= MAX_PRODUCT);
}

int symbol_product(struct symbols *symbols, int a, int b)
{
    if (a == SYMBOL_ONE || b == SYMBOL_ONE)
        return a == SYMBOL_ONE ? b : a;
    return combine(symbols, a, 1, b);
}

int symbol_ratio(struct symbols *symbols, int a, int b)
{
    for (size_t i = 0; i < symbols->count; i++)
        if (symbols->list[a].powers[i] < symbols->list[b].powers[i])
            return NO_SYMBOL;
    return combine(symbols, a, -1, b);
}
