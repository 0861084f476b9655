#include "reader/transform/estimate.h"

#include "reader/transform/uses.h"

#include <math.h>

struct point {
    const struct kernel *kernel;
    bool only_fixed;
    const struct variable *variable;
    double value, others; /* of that variable, and of every id and counter but it */
};

static double variable_at(const struct point *point, const struct variable *variable)
{
    const struct function *function = point->kernel->tree->kernel;
    for (size_t i = 0; i < function->parameter_count; i++) {
        const struct scalar_value *scalar = &point->kernel->scalars[i];
        if (variable == function->parameters[i])
            return (point->only_fixed ? scalar->is_known : scalar->is_typical) ? (double)scalar->value : NAN;
    }
    return variable == point->variable ? point->value : point->others;
}

static double value_at(const struct point *point, const struct node *node)
{
    if (node->is_known)
        return (double)node->value;
    if (node->kind == NODE_VARIABLE)
        return variable_at(point, node->variable);
    if (node->kind == NODE_CAST || node->kind == NODE_CONVERT)
        return value_at(point, node->kids[0]);
    if (node->kind == NODE_UNARY && str_eq(node->text, "-"))
        return -value_at(point, node->kids[0]);
    if (node->kind == NODE_UNARY && str_eq(node->text, "~"))
        return -1 - value_at(point, node->kids[0]);
    if (node->kind != NODE_BINARY)
        return NAN;
    double left = value_at(point, node->kids[0]), right = value_at(point, node->kids[1]);
    const double results[] = {left + right, left - right, left * right, left / right, NAN};
    return results[strcspn("+-*/", node->text)];
}

double estimate(const struct kernel *kernel, const struct node *closed)
{
    return value_at(&(struct point){kernel, .others = NAN}, closed);
}

bool could_load_together(const struct kernel *kernel, const struct node *load, const struct variable *along,
                         size_t count)
{
    if (load->kind != NODE_INDEX || node_bare(load->kids[0])->kind != NODE_VARIABLE)
        return false;
    for (int others = 0; others < 2; others++) {
        double first = value_at(&(struct point){kernel, true, along, 0, others}, load->kids[1]);
        double next = value_at(&(struct point){kernel, true, along, 1, others}, load->kids[1]);
        if (fmod(first, (double)count) != 0 || next - first != 1)
            return false;
    }
    return true;
}
