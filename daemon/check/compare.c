#include "daemon/check/compare.h"

#include "common/base/sort.h"

#include <math.h>

enum { MAGNITUDE_SAMPLES = 4096, SKIP_BYTES = 4096 };

/* Wide enough for sums of a few thousand terms in another order. */
static double default_relative(enum scalar scalar)
{
    return scalar == SCALAR_HALF ? 1e-2 : scalar == SCALAR_FLOAT ? 1e-4 : 1e-10;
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
    double samples[MAGNITUDE_SAMPLES];
    size_t count = 0, seen = 0, stride = 1, size = scalar_size(lane.scalar);
    bool floating = scalar_is_float(lane.scalar);
    for (size_t at = lane.offset; at < after.size; at += type->size) {
        if (same_bits(before.bytes + at, after.bytes + at, size))
            continue;
        double value = floating ? load_number(lane.scalar, after.bytes + at) : 0;
        profile->changed++;
        profile->changed_to_nan += isnan(value) != 0;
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

void profile_make(const struct job *job, const struct arg *arg, struct contents before, struct contents after,
                  struct profile *out)
{
    *out = (struct profile){.lanes = NEW_ARRAY(struct tolerance, arg->type.lane_count)};
    if (memcmp(before.bytes, after.bytes, after.size) == 0)
        return;
    for (size_t i = 0; i < arg->type.lane_count; i++) {
        struct lane lane = arg->type.lanes[i];
        double magnitude = survey_lane(&arg->type, lane, before, after, out);
        double relative =
            isnan(job->relative_tolerance) ? default_relative(lane.scalar) : job->relative_tolerance;
        out->lanes[i] = (struct tolerance){
            relative, isnan(job->absolute_tolerance) ? relative * magnitude : job->absolute_tolerance};
    }
}

void profile_clear(struct profile *profile)
{
    free(profile->lanes);
    *profile = (struct profile){0};
}

/* `scale` is the magnitude that the relative tolerance applies to. */
static inline bool agree(double reference, double got, double scale, struct tolerance tolerance,
                         double *worst)
{
    if (!isfinite(reference) || !isfinite(got))
        return reference == got || (isnan(reference) && isnan(got));
    double difference = fabs(got - reference);
    if (worst && difference > 0)
        *worst = fmax(*worst, difference / fmax(fmax(scale, fabs(got)), tolerance.absolute));
    return difference <= tolerance.absolute + tolerance.relative * scale;
}

static bool fail_at(const struct arg *arg, const char *where, size_t lane, struct value reference,
                    struct value got, struct error *err)
{
    AUTO_BUF text = {0};
    buf_puts(&text, where);
    if (arg->type.lane_count > 1)
        buf_printf(&text, ", lane %zu,", lane);
    buf_puts(&text, " is ");
    value_print(got, &text);
    buf_puts(&text, " instead of ");
    value_print(reference, &text);
    return FAIL(err, ERR_WRONG, "%s", text.data);
}

/* Integers wrap as the type does, since a partial sum may have. */
static struct value sum_lane(const struct type *type, struct lane lane, struct contents contents,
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
    return scalar_is_float(lane.scalar) ? value_real((double)real) : scalar_load(lane.scalar, &integer);
}

static bool compare_sums(const struct arg *arg, const struct profile *profile, struct contents reference,
                         struct contents got, double *worst, struct error *err)
{
    for (size_t i = 0; i < arg->type.lane_count; i++) {
        double scale = 0, unused = 0;
        struct value a = sum_lane(&arg->type, arg->type.lanes[i], reference, &scale);
        struct value b = sum_lane(&arg->type, arg->type.lanes[i], got, &unused);
        if (a.kind == VALUE_INT ? value_equal(a, b) : agree(a.real, b.real, scale, profile->lanes[i], worst))
            continue;
        AUTO(free) char *where = str_format("the sum of %s", arg->name);
        return fail_at(arg, where, i, a, b, err);
    }
    return true;
}

static bool compare_element(const struct arg *arg, const struct profile *profile,
                            const unsigned char *reference, const unsigned char *got, size_t element,
                            double *worst, struct error *err)
{
    for (size_t i = 0; i < arg->type.lane_count; i++) {
        enum scalar scalar = arg->type.lanes[i].scalar;
        size_t at = element * arg->type.size + arg->type.lanes[i].offset;
        if (same_bits(reference + at, got + at, scalar_size(scalar)))
            continue;
        if (profile && scalar_is_float(scalar)) {
            double expected = load_number(scalar, reference + at);
            if (agree(expected, load_number(scalar, got + at), fabs(expected), profile->lanes[i], worst))
                continue;
        }
        AUTO(free) char *where = str_format("%s[%zu]", arg->name, element);
        return fail_at(arg, where, i, scalar_load(scalar, reference + at), scalar_load(scalar, got + at),
                       err);
    }
    return true;
}

bool compare(const struct arg *arg, const struct profile *profile, struct contents reference,
             struct contents got, double *worst, struct error *err)
{
    if (arg->check == CHECK_SCRATCH)
        return true;
    if (arg->check == CHECK_SUM && profile)
        return compare_sums(arg, profile, reference, got, worst, err);
    size_t size = arg->type.size, count = MIN(reference.size, got.size) / size,
           step = MAX(1, SKIP_BYTES / size);
    for (size_t first = 0; first < count; first += step) {
        size_t end = MIN(first + step, count);
        if (memcmp(reference.bytes + first * size, got.bytes + first * size, (end - first) * size) == 0)
            continue;
        for (size_t element = first; element < end; element++)
            if (!compare_element(arg, profile, reference.bytes, got.bytes, element, worst, err))
                return false;
    }
    return true;
}
