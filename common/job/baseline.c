/* Valid configs are found by backtracking. */
#include "common/job/baseline.h"

#include "common/job/launch.h"

/* An application may be waiting for the first, and the daemon's loop for the second. */
enum { MAX_CHECKS = 2000000, MAX_CANDIDATE_CHECKS = 50000 };

const uint64_t usual_limits[LIMIT_COUNT] = {
    [LIMIT_MAX_WORK_GROUP_SIZE] = 1024,  [LIMIT_MAX_WORK_ITEM_SIZE_X] = 1024,
    [LIMIT_MAX_WORK_ITEM_SIZE_Y] = 1024, [LIMIT_MAX_WORK_ITEM_SIZE_Z] = 64,
    [LIMIT_LOCAL_MEM_SIZE] = 32 << 10,   [LIMIT_MAX_CONSTANT_BUFFER_SIZE] = 64 << 10,
    [LIMIT_GLOBAL_MEM_SIZE] = 1 << 30,   [LIMIT_MAX_MEM_ALLOC_SIZE] = 256 << 20,
    [LIMIT_COMPUTE_UNITS] = 1,
};

struct walk {
    const struct job *job;
    const uint64_t *limits;
    struct scope scope;
    bool moves[JOB_MAX_PARAMETERS];
    size_t skipped[JOB_MAX_PARAMETERS]; /* how many values after its baseline each starts */
    /* How many parameters must be chosen before each constraint, and the launch, can be checked. */
    size_t constraint_depth[JOB_MAX_CONSTRAINTS], launch_depth;
    size_t checks, most_checks;
};

static bool is_valid_so_far(struct walk *walk, size_t depth)
{
    const struct job *job = walk->job;
    walk->checks++;
    for (size_t i = 0; i < job->constraint_count; i++) {
        if (walk->constraint_depth[i] != depth)
            continue;
        walk->checks++;
        if (!scope_check_one(&walk->scope, job, i, NULL))
            return false;
    }
    struct range range;
    return depth != walk->launch_depth ||
           (range_eval(job, &walk->scope, &range, NULL) && range_check(&range, walk->limits, NULL));
}

static bool choose(struct walk *walk, size_t depth)
{
    if (!is_valid_so_far(walk, depth))
        return false;
    if (depth == walk->job->parameter_count)
        return true;
    if (!walk->moves[depth])
        return choose(walk, depth + 1);
    const struct parameter *parameter = &walk->job->parameters[depth];
    size_t first = parameter->baseline + walk->skipped[depth];
    for (size_t i = 0; i < parameter->count && walk->checks < walk->most_checks; i++) {
        walk->scope.slots[depth] = parameter->values[(first + i) % parameter->count];
        if (choose(walk, depth + 1))
            return true;
    }
    return false;
}

static json_t *find(struct walk *walk, const json_t *problem)
{
    const struct job *job = walk->job;
    struct error ignored;
    if (!scope_init(&walk->scope, job, problem, walk->limits, &ignored))
        return NULL;
    for (size_t slot = 0; slot < job->parameter_count; slot++) {
        for (size_t i = 0; i < job->constraint_count; i++)
            if (expr_uses(job->constraints[i], slot, 1))
                walk->constraint_depth[i] = slot + 1;
        if (range_uses(job, slot, 1))
            walk->launch_depth = slot + 1;
    }
    if (!choose(walk, 0))
        return NULL;
    json_t *baseline = JSON("{}");
    for (size_t slot = 0; slot < job->parameter_count; slot++)
        if (walk->moves[slot])
            json_object_set_new(baseline, job->parameters[slot].name, value_to_json(walk->scope.slots[slot]));
    return baseline;
}

static struct walk *walk_new(const struct job *job, const uint64_t *limits, size_t most_checks)
{
    struct walk *walk = NEW(struct walk);
    walk->job = job;
    walk->limits = limits;
    walk->most_checks = most_checks;
    return walk;
}

json_t *baseline_find_valid(const struct job *job)
{
    AUTO(free) struct walk *walk = walk_new(job, usual_limits, MAX_CHECKS);
    for (size_t i = 0; i < job->parameter_count; i++)
        walk->moves[i] = true;
    return find(walk, json_array_get(job->problems, 0));
}

json_t *baseline_candidate(const struct job *job, const json_t *problem, const uint64_t limits[LIMIT_COUNT],
                           size_t number)
{
    AUTO(free) struct walk *walk = walk_new(job, limits, MAX_CANDIDATE_CHECKS);
    size_t movers[JOB_MAX_PARAMETERS], count = 0;
    for (size_t i = 0; i < job->parameter_count; i++)
        if ((walk->moves[i] = job->parameters[i].any_baseline))
            movers[count++] = i;
    size_t distance = (number + count) / (count + 1), turn = (number + count) % (count + 1);
    for (size_t i = 0; i < count; i++)
        if (turn == 0 || turn == i + 1)
            walk->skipped[movers[i]] = distance;
    return count ? find(walk, problem) : NULL;
}

struct job *job_with_baseline(const struct job *job, json_t *baseline, struct error *err)
{
    AUTO_JSON *document = mem_must(json_copy(job->document)), *all = JSON("{}");
    json_object_update(all, json_object_get(document, "baseline"));
    json_object_update(all, baseline);
    json_object_set(document, "baseline", all);
    struct job *moved = job_from_source(job->name, document, job->source, err);
    if (moved)
        moved->shape = job->shape;
    return moved;
}
