#include "common/check/compare.h"

#include "common/base/sort.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>

enum { MAGNITUDE_SAMPLES = 4096, SKIP_BYTES = 4096 };
/* An output shows too little if it has so many NaN and infinities for each other number but zero. */
enum { HOLLOW_RATIO = 19 };

/* A few reruns show less than the whole spread, and the baseline itself must pass every later check. */
#define SPREAD_MARGIN 4.0
/* Reruns that are further apart than this differ by more than rounding, and would let any variant pass. */
#define WIDEST_SPREAD 0.01

/* Wide enough for sums of a few thousand terms in another order. */
static double default_relative(enum scalar scalar)
{
    if (scalar == SCALAR_HALF)
        return 1e-2;
    return scalar == SCALAR_FLOAT ? 1e-4 : 1e-10;
}

static inline double load_number(enum scalar scalar, const unsigned char *at)
{
    float single;
    if (scalar != SCALAR_FLOAT)
        return value_number(scalar_load(scalar, at));
    memcpy(&single, at, sizeof single);
    return single;
}

static inline bool same_bits(const unsigned char *a, const unsigned char *b, size_t size)
{
    return size == 4 ? memcmp(a, b, 4) == 0 : memcmp(a, b, size) == 0;
}

/* Counts what changed in one lane, and returns the median magnitude of the new values: a median, so that a
 * few huge sentinels cannot loosen the check. */
static double survey_lane(const struct type *type, struct lane lane, struct contents before,
                          struct contents after, struct profile *profile)
{
    static const unsigned char zeros[sizeof(uint64_t)];
    double samples[MAGNITUDE_SAMPLES];
    size_t count = 0, seen = 0, stride = 1, size = scalar_size(lane.scalar);
    bool floating = scalar_is_float(lane.scalar);
    for (size_t at = lane.offset; at < after.size; at += type->size) {
        if (same_bits(before.bytes + at, after.bytes + at, size))
            continue;
        double value = floating ? load_number(lane.scalar, after.bytes + at) : 0;
        profile->changed++;
        profile->to_nan += isnan(value) != 0;
        profile->to_infinity += isinf(value) != 0;
        profile->to_zero += floating ? value == 0 : same_bits(after.bytes + at, zeros, size);
        if (!isfinite(value) || value == 0 || (seen++ & (stride - 1)))
            continue;
        if (count == MAGNITUDE_SAMPLES) {
            for (count = 0; count < MAGNITUDE_SAMPLES / 2; count++)
                samples[count] = samples[2 * count];
            stride *= 2;
        }
        samples[count++] = fabs(value);
    }
    sort_numbers(samples, count);
    return count ? samples[(count - 1) / 2] : 0;
}

static struct tolerance lane_tolerance(const struct job *job, enum scalar scalar, double magnitude)
{
    if (job->exact)
        return (struct tolerance){.magnitude = magnitude};
    double relative = isnan(job->relative_tolerance) ? default_relative(scalar) : job->relative_tolerance;
    double absolute = isnan(job->absolute_tolerance) ? relative * magnitude : job->absolute_tolerance;
    return (struct tolerance){relative, absolute, magnitude};
}

static double loosest_of_lanes(const struct job *job, const struct type *type)
{
    double loosest = 0;
    for (size_t i = 0; i < type->lane_count; i++)
        if (scalar_is_float(type->lanes[i].scalar))
            loosest = fmax(loosest, lane_tolerance(job, type->lanes[i].scalar, 0).relative);
    return loosest;
}

double loosest_tolerance(const struct job *job, const struct facts *facts)
{
    if (job->absolute_tolerance > 0)
        return INFINITY;
    AUTO_ARENA arena = {0};
    double loosest = 0;
    for (size_t i = 0; i < job->arg_count; i++) {
        const struct arg *arg = &job->args[i];
        if (!arg_has_contents(arg))
            continue;
        if (arg->check != CHECK_ELEMENTS)
            return INFINITY;
        loosest = fmax(loosest, loosest_of_lanes(job, &arg->type));
        struct type real;
        if (facts && i < facts->arg_count && type_from_json(&arena, facts->args[i].type, &real))
            loosest = fmax(loosest, loosest_of_lanes(job, &real));
    }
    return loosest;
}

void profile_make(const struct job *job, const struct arg *arg, struct contents before, struct contents after,
                  struct profile *out)
{
    assert(before.size == after.size);
    *out = (struct profile){.lanes = NEW_ARRAY(struct tolerance, arg->type.lane_count), .exact = job->exact};
    if (memcmp(before.bytes, after.bytes, after.size) == 0)
        return;
    for (size_t i = 0; i < arg->type.lane_count; i++) {
        struct lane lane = arg->type.lanes[i];
        out->lanes[i] = lane_tolerance(job, lane.scalar, survey_lane(&arg->type, lane, before, after, out));
    }
}

void profile_clear(struct profile *profile)
{
    free(profile->lanes);
    *profile = (struct profile){0};
}

const char *profile_hollowness(const struct profile *profile, bool reads_data)
{
    size_t lost = profile->to_nan + (reads_data ? profile->to_infinity : 0);
    size_t telling = profile->changed - lost - (reads_data ? profile->to_zero : 0);
    if (!profile->changed || lost < HOLLOW_RATIO * telling)
        return NULL;
    if (!lost)
        return "only zeros";
    if (lost == profile->to_nan)
        return telling ? "nearly only NaN" : "only NaN";
    if (!profile->to_nan)
        return telling ? "nearly only infinities" : "only infinities";
    return telling ? "nearly only NaN and infinities" : "only NaN and infinities";
}

double profile_spread_limit(const struct profile *profile)
{
    return SPREAD_MARGIN * fmin(profile->spread.relative, WIDEST_SPREAD);
}

struct comparison {
    const struct arg *arg;
    const struct profile *profile;
    struct spread allowed; /* in an exact job, where it stands for the tolerance */
    struct spread found;
};

/* For numbers whose bits differ. `scale` is the magnitude that the relative tolerance applies to. */
static inline bool agree(struct comparison *comparison, size_t lane, double reference, double got,
                         double scale)
{
    const struct profile *profile = comparison->profile;
    struct spread *found = &comparison->found;
    found->differs = true;
    if (profile->exact && !comparison->allowed.differs)
        return false;
    if (!isfinite(reference) || !isfinite(got))
        return reference == got || (isnan(reference) && isnan(got));
    struct tolerance tolerance = profile->lanes[lane];
    double difference = fabs(got - reference), size = MAX(MAX(scale, fabs(got)), tolerance.magnitude);
    if (difference > found->relative * size)
        found->relative = difference / size;
    if (profile->exact)
        return found->relative <= comparison->allowed.relative;
    return difference <= tolerance.absolute + tolerance.relative * scale;
}

/* `where` names the element, and `reference` and `got` point to its lane. */
static bool fail_at(const struct arg *arg, const char *where, size_t lane, enum scalar scalar,
                    const void *reference, const void *got, struct error *err)
{
    struct value a = scalar_load(scalar, got), b = scalar_load(scalar, reference);
    AUTO_BUF text = {0};
    buf_puts(&text, where);
    if (arg->type.lane_count > 1)
        buf_printf(&text, ", lane %zu,", lane);
    if (scalar_is_float(scalar) && isnan(a.real) && isnan(b.real)) {
        uint64_t a_bits = 0, b_bits = 0;
        memcpy(&a_bits, got, scalar_size(scalar));
        memcpy(&b_bits, reference, scalar_size(scalar));
        return FAIL(err, ERR_WRONG, "%s is the NaN %#" PRIx64 " instead of %#" PRIx64, text.data, a_bits,
                    b_bits);
    }
    buf_puts(&text, " is ");
    value_print(a, &text);
    buf_puts(&text, " instead of ");
    value_print(b, &text);
    return FAIL(err, ERR_WRONG, "%s", text.data);
}

/* A double, or the lane's own integer, which wraps since a partial sum may have. */
union sum {
    double real;
    uint64_t integer;
};

static union sum sum_lane(const struct type *type, struct lane lane, struct contents contents,
                          double *magnitude)
{
    long double real = 0;
    uint64_t integer = 0;
    for (size_t at = lane.offset; at < contents.size; at += type->size) {
        struct value value = scalar_load(lane.scalar, contents.bytes + at);
        if (value.kind == VALUE_INT) {
            integer += (uint64_t)value.integer;
        } else {
            real += value.real;
            *magnitude += fabs(value.real);
        }
    }
    if (scalar_is_float(lane.scalar))
        return (union sum){.real = (double)real};
    return (union sum){.integer = integer};
}

static bool compare_sums(struct comparison *comparison, struct contents reference, struct contents got,
                         struct error *err)
{
    const struct arg *arg = comparison->arg;
    for (size_t i = 0; i < arg->type.lane_count; i++) {
        struct lane lane = arg->type.lanes[i];
        bool floating = scalar_is_float(lane.scalar);
        enum scalar scalar = floating ? SCALAR_DOUBLE : lane.scalar;
        double scale = 0, unused = 0;
        union sum a = sum_lane(&arg->type, lane, reference, &scale),
                  b = sum_lane(&arg->type, lane, got, &unused);
        if (memcmp(&a.integer, &b.integer, scalar_size(scalar)) == 0 ||
            (floating && agree(comparison, i, a.real, b.real, scale)))
            continue;
        AUTO(free) char *where = str_format("the sum of %s", arg->name);
        return fail_at(arg, where, i, scalar, &a, &b, err);
    }
    return true;
}

static bool compare_element(struct comparison *comparison, const unsigned char *reference,
                            const unsigned char *got, size_t element, struct error *err)
{
    const struct arg *arg = comparison->arg;
    for (size_t i = 0; i < arg->type.lane_count; i++) {
        enum scalar scalar = arg->type.lanes[i].scalar;
        size_t at = element * arg->type.size + arg->type.lanes[i].offset;
        if (same_bits(reference + at, got + at, scalar_size(scalar)))
            continue;
        if (comparison->profile && scalar_is_float(scalar)) {
            double expected = load_number(scalar, reference + at);
            if (agree(comparison, i, expected, load_number(scalar, got + at), fabs(expected)))
                continue;
        }
        AUTO(free) char *where = str_format("%s[%zu]", arg->name, element);
        return fail_at(arg, where, i, scalar, reference + at, got + at, err);
    }
    return true;
}

static bool compare_contents(struct comparison *comparison, struct contents reference, struct contents got,
                             struct error *err)
{
    const struct arg *arg = comparison->arg;
    if (arg->check == CHECK_SCRATCH)
        return true;
    if (arg->check == CHECK_SUM && comparison->profile)
        return compare_sums(comparison, reference, got, err);
    size_t size = arg->type.size, count = MIN(reference.size, got.size) / size,
           step = MAX(1, SKIP_BYTES / size);
    for (size_t first = 0; first < count; first += step) {
        size_t end = MIN(first + step, count);
        if (memcmp(reference.bytes + first * size, got.bytes + first * size, (end - first) * size) == 0)
            continue;
        for (size_t element = first; element < end; element++)
            if (!compare_element(comparison, reference.bytes, got.bytes, element, err))
                return false;
    }
    return true;
}

bool compare(const struct arg *arg, const struct profile *profile, struct contents reference,
             struct contents got, enum bits *out, struct error *err)
{
    struct comparison comparison = {arg, profile};
    if (profile)
        comparison.allowed = (struct spread){profile->spread.differs, profile_spread_limit(profile)};
    if (!compare_contents(&comparison, reference, got, err))
        return false;
    if (!comparison.found.differs)
        *out = BITS_IDENTICAL;
    else if (comparison.allowed.differs && comparison.found.relative <= comparison.allowed.relative)
        *out = BITS_SPREAD;
    else
        *out = BITS_TOLERANCE;
    return true;
}

static bool widen_spread(const struct arg *arg, struct profile *profile, double widest,
                         struct contents reference, struct contents got, struct error *err)
{
    struct comparison comparison = {arg, profile, .allowed = {true, widest}};
    if (!compare_contents(&comparison, reference, got, err))
        return false;
    profile->spread.differs |= comparison.found.differs;
    profile->spread.relative = fmax(profile->spread.relative, comparison.found.relative);
    return true;
}

bool compare_rerun(const struct arg *arg, struct profile *profile, struct contents reference,
                   struct contents rerun, struct error *err)
{
    return widen_spread(arg, profile, WIDEST_SPREAD, reference, rerun, err);
}

bool compare_expected(const struct job *job, const struct arg *arg, struct profile *profile,
                      struct contents expected, struct contents reference, struct error *err)
{
    enum bits bits;
    if (!job->exact || !job->captured || !profile->spread.differs)
        return compare(arg, profile, expected, reference, &bits, err);
    /* The program ran under another load, and so may be further off than the reruns. But a capture that is
     * not of this launch at all must not open the check to everything. */
    double widest = profile_spread_limit(profile);
    for (size_t i = 0; i < arg->type.lane_count; i++)
        if (scalar_is_float(arg->type.lanes[i].scalar))
            widest = fmax(widest, default_relative(arg->type.lanes[i].scalar));
    return widen_spread(arg, profile, widest, expected, reference, err);
}
