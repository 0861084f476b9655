/* A nearest lookup goes through thousands of problems, so they are read in place rather than parsed. */
#include "common/store/problem.h"

#include "common/base/json.h"

#include <math.h>

/* Reads the value after the next colon, and moves past it. strtod would follow the application's locale. */
static double next_value(const char **text)
{
    const char *start = strchr(*text, ':') + 1;
    char *end;
    double whole = (double)strtoll(start, &end, 10);
    *text = end + strcspn(end, ",}");
    if (*text == end)
        return whole;
    AUTO_JSON *real = json_loadb(start, *text - start, JSON_DECODE_ANY, NULL);
    return json_number_value(real);
}

void problem_values(const char *text, double *out)
{
    while (strchr(text, ':'))
        *out++ = next_value(&text);
}

double problem_distance(const char *text, const double *values, const char *other)
{
    double sum = 0;
    for (const char *colon; (colon = strchr(text, ':')); values++) {
        if (strncmp(text, other, colon + 1 - text) != 0)
            return INFINITY;
        size_t length = colon - text + strcspn(colon, ",}");
        double x = *values, y = x;
        /* With the mark that ends it. Most of a kernel's problems differ in few of their values. */
        if (strncmp(text, other, length + 1) == 0)
            other += length;
        else
            y = next_value(&other);
        text += length;
        /* asinh is the logarithm, but for a constant, from about 2 up, and takes zero and negatives too. */
        double difference = x > 0 && y > 0 ? log(x / y) : asinh(x) - asinh(y);
        sum += difference * difference;
    }
    return str_eq(text, other) ? sum : INFINITY;
}

double problem_scale(const char *text)
{
    double product = 1;
    while (strchr(text, ':'))
        product = fmin(1e300, product * fmax(1, next_value(&text)));
    return product;
}
