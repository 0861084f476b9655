/* A nearest lookup goes through thousands of problems, so they are read in place rather than parsed. Their
 * names are identifiers, and their values numbers. */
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

double problem_distance(const char *a, const char *b)
{
    double sum = 0;
    for (const char *colon; (colon = strchr(a, ':'));) {
        if (strncmp(a, b, colon + 1 - a) != 0)
            return INFINITY;
        double x = next_value(&a), y = next_value(&b);
        /* asinh is the logarithm, but for a constant, from about 2 up, and takes zero and negatives too. */
        double difference = x > 0 && y > 0 ? log(x / y) : asinh(x) - asinh(y);
        sum += difference * difference;
    }
    return str_eq(a, b) ? sum : INFINITY;
}

double problem_scale(const char *problem)
{
    double product = 1;
    while (strchr(problem, ':'))
        product = fmin(1e300, product * fmax(1, next_value(&problem)));
    return product;
}
