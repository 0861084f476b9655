#include "client/core/plan_choice.h"

static void make_order(const struct plan *plan, struct size_class size_class, struct plan_order *order)
{
    order->size_class = size_class;
    for (size_t i = 0; i + 1 < plan->count; i++) {
        order->standings[i] = ranking_standing(&plan->ranking, plan->variants[i].rank, &size_class);
        size_t at = i;
        for (; at && standing_overtakes(&order->standings[i], &order->standings[order->variants[at - 1]]);
             at--)
            order->variants[at] = order->variants[at - 1];
        order->variants[at] = i;
    }
}

size_t plan_choose(const struct plan *plan, struct plan_order *order, const struct range *range,
                   const struct given *args, unsigned failed, const char **why)
{
    size_t baseline = plan->count - 1;
    *why = "";
    if (!baseline)
        return baseline;
    struct size_class size_class = ranking_class(&plan->ranking, range, args);
    if (!size_class_equal(&size_class, &order->size_class))
        make_order(plan, size_class, order);
    const char *other =
        guard_other_problem(kernel_args_of_job(plan->question.job), &plan->problem, range, args);
    const char *passed = "another variant was faster at this size";
    size_t chosen = baseline;
    for (size_t i = 0; i < baseline && chosen == baseline; i++) {
        size_t variant = order->variants[i];
        const char *broken = guard_broken(plan->variants[variant].guard, range, args);
        if (!broken)
            broken = plan_why_not_worth(plan, variant, &order->standings[variant], !other);
        if (broken)
            passed = broken;
        else if (!(failed >> variant & 1))
            chosen = variant;
    }
    if (failed)
        *why = "a better variant could not be loaded or launched";
    else if (chosen)
        *why = other && chosen == baseline ? other : passed;
    return chosen;
}
