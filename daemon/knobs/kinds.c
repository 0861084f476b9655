/* The table of kinds, and the rules that they share. */
#include "daemon/knobs/kind.h"

const struct knob_kind *const knob_kinds[] = {
    &parameter_kind,   &local_kind,    &constant_kind, &restrict_kind, &unroll_kind,
    &restructure_kind, &multiply_kind, &spread_kind,   &swap_kind,     &jam_kind,
    &stage_kind,       &split_kind,    &option_kind};

struct grounds grounds_of(const struct kernel_info *kernel)
{
    const struct job *job = kernel->job;
    return (struct grounds){job, kernel->facts, kernel->may_keep_state, job->exact, job->captured};
}

const struct arg_facts *grounds_arg(const struct grounds *grounds, size_t arg)
{
    const struct facts *facts = grounds->facts;
    return facts && facts->arg_count == grounds->job->arg_count ? &facts->args[arg] : NULL;
}

/* A variant is a program of its own, and so has its own copy of the variable. */
char *grounds_fix_all(const struct grounds *grounds)
{
    if (grounds->facts && grounds->facts->shares_state)
        return str_format("hone tries no change of its own, since a variant would not share the program's "
                          "variables: %s",
                          grounds->facts->shares_state);
    if (!grounds->facts && grounds->may_keep_state)
        return str_dup("hone tries no change of its own, since the kernel could not be read and may share a "
                       "program-scope variable");
    return NULL;
}

char *grounds_fix_groups(const struct grounds *grounds)
{
    if (!grounds->captured)
        return NULL;
    if (!grounds->facts)
        return str_dup(
            "no other work-group size is tried, since the kernel could not be read and may see it");
    if (grounds->facts->sees_group)
        return str_format("no other work-group size is tried, since the kernel can see it: %s",
                          grounds->facts->sees_group);
    return NULL;
}

char *knob_why_not(const struct grounds *grounds, const struct knob *knob)
{
    char *reason = knob->kind == &parameter_kind ? NULL : grounds_fix_all(grounds);
    if (!reason && knob->kind->why_not)
        reason = knob->kind->why_not(grounds, knob);
    return reason;
}
