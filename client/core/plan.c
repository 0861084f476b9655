#include "client/core/plan.h"

#include "client/core/build.h"
#include "common/job/macros.h"
#include "common/store/packed.h"
#include "common/store/released.h"
#include "common/variant/config.h"
#include "common/variant/launch.h"

#include <math.h>

#define EXACT_REASON "tuned for this source, problem, device and driver"

const char *const match_names[] = {"none", "exact", "nearest", "borrowed"};

static void served_clear(struct served *served)
{
    json_decref(TAKE(served->config));
    json_decref(TAKE(served->assumptions));
    json_decref(TAKE(served->overrides));
    json_decref(TAKE(served->whole_config));
    free(TAKE(served->source));
    free(TAKE(served->scope));
    *served = (struct served){0};
}

static void drop_variants(struct plan *plan)
{
    for (size_t i = 0; i < RESULT_MAX_VARIANTS; i++)
        served_clear(&plan->variants[i]);
    plan->count = 0;
    plan->ranking = (struct ranking){0};
    arena_clear(&plan->arena);
}

void plan_clear(struct plan *plan)
{
    drop_variants(plan);
    served_clear(&plan->borrowed);
    free(TAKE(plan->reason));
}

static json_t *parse_part(const struct buf *part)
{
    /* Half of them are empty, and starting the parser is most of its cost. */
    if (part->size == 2 && (!memcmp(part->data, "[]", 2) || !memcmp(part->data, "{}", 2)))
        return *part->data == '[' ? json_array() : json_object();
    return json_loadb(part->data, part->size, JSON_REJECT_DUPLICATES, NULL);
}

/* A daemon of hone 0.1, which may still be running after an upgrade, sends no details. */
static void take_details(const json_t *details, struct served *out)
{
    json_t *overrides = json_object_get(details, "overrides");
    out->overrides = overrides ? json_incref(overrides) : released_overrides(out->config);
    out->bits = bits_from_name(json_get_text(details, "bits"));
    out->rank = json_get_int(details, "rank");
    out->any_size = json_get_bool(details, "any_size");
}

static void take_packed(const struct packed *variant, struct served *out)
{
    const struct buf *source = &variant->parts[PART_SOURCE], *checksum = &variant->parts[PART_CHECKSUM];
    out->config = parse_part(&variant->parts[PART_CONFIG]);
    out->assumptions = parse_part(&variant->parts[PART_ASSUMPTIONS]);
    out->source = source->size ? mem_dup(source->data, source->size) : NULL;
    if (checksum->size + 1 == sizeof out->checksum.hex && variant->parts[PART_BINARY].size) {
        memcpy(out->checksum.hex, checksum->data, checksum->size);
        out->binary = variant->parts[PART_BINARY];
    }
}

static void take_listed(const json_t *json, struct served *out)
{
    const char *source = json_get_text(json, "source");
    out->config = json_incref(json_object_get(json, "config"));
    out->assumptions = json_incref(json_object_get(json, "assumptions"));
    out->whole_config = json_incref(json_object_get(json_object_get(json, "launch"), "config"));
    out->source = source ? str_dup(source) : NULL;
    take_details(json, out);
}

static bool take_all_packed(struct plan *plan, struct buf rest, const json_t *details)
{
    for (struct packed packed; rest.size; plan->count++) {
        if (plan->count == RESULT_MAX_VARIANTS || !packed_read(&rest, &packed))
            return false;
        take_packed(&packed, &plan->variants[plan->count]);
        take_details(json_array_get(details, plan->count), &plan->variants[plan->count]);
    }
    return details ? plan->count == json_array_size(details) : plan->count <= RELEASED_MAX_VARIANTS;
}

static bool take_all_listed(struct plan *plan, const json_t *listed)
{
    if (json_array_size(listed) > RESULT_MAX_VARIANTS)
        return false;
    for (; plan->count < json_array_size(listed); plan->count++)
        take_listed(json_array_get(listed, plan->count), &plan->variants[plan->count]);
    return true;
}

/* An offer has its variants either in the attachment or in its JSON. */
static bool take_variants(struct plan *plan, const json_t *offer, const struct buf *attached)
{
    bool ok = attached ? take_all_packed(plan, packed_slice(json_object_get(offer, "variants_at"), attached),
                                         json_object_get(offer, "details"))
                       : take_all_listed(plan, json_object_get(offer, "variants"));
    for (size_t i = 0; ok && i < plan->count; i++)
        ok = json_is_object(plan->variants[i].config) && json_is_array(plan->variants[i].assumptions);
    return ok && plan->count;
}

/* Works out the variant's parameters and launch sizes for the question's problem. */
static bool evaluate(const struct question *question, const struct scope *baseline, struct served *served,
                     struct error *err)
{
    served->scope = scope_dup(baseline, question->job);
    return variant_launch(question->job, served->config, served->overrides, served->scope, &served->range,
                          err) &&
           scope_check(served->scope, question->job, err);
}

/* Whether a config that was tuned for another problem can be launched for this one. */
static bool fits(const struct question *question, const struct served *served, struct error *err)
{
    const struct job *job = question->job;
    size_t local_bytes = 0;
    for (size_t i = 0; i < job->arg_count; i++) {
        size_t size = 0;
        if (job->args[i].kind == ARG_LOCAL &&
            !variant_local_bytes(job, served->overrides, i, served->scope, &size, err))
            return false;
        local_bytes += size;
    }
    return range_check(&served->range, question->target->limits, err) &&
           (local_bytes <= question->target->limits[LIMIT_LOCAL_MEM_SIZE] ||
            FAIL(err, ERR_FAILED, "it needs too much local memory"));
}

/* The guard relies on what a sound result has: the last variant is the author's kernel and can always run,
 * and the host sees the same parameters in all. */
static bool is_sound(const struct plan *plan, const struct scope *baseline, struct error *err)
{
    const struct job *job = plan->question.job;
    const struct served *last = &plan->variants[plan->count - 1];
    bool sound = !last->source && !json_array_size(last->assumptions) && !json_object_size(last->overrides);
    for (size_t i = 0; i < job->parameter_count; i++) {
        bool visible = job->parameters[i].visible;
        if (!(visible && plan->question.reads_parameters) && !job->parameters[i].any_baseline)
            sound = sound && value_equal(last->scope->slots[i], baseline->slots[i]);
        for (size_t v = 0; visible && v < plan->count; v++)
            sound = sound && value_equal(plan->variants[v].scope->slots[i], last->scope->slots[i]);
    }
    return sound || FAIL(err, ERR_FAILED, "its variants do not agree with the job's baseline");
}

static bool fix_problem(struct plan *plan, struct error *err)
{
    return fixed_launch_of_job(&plan->arena, plan->question.job, plan->variants[plan->count - 1].scope,
                               &plan->problem, err);
}

static bool make_guard(struct plan *plan, struct served *served, struct error *err)
{
    const struct job *job = plan->question.job;
    struct guard_terms terms = {kernel_args_of_job(job), served->assumptions, served->overrides};
    if (!served->any_size) {
        struct fixed_launch *original = ARENA_ARRAY(&plan->arena, struct fixed_launch, 1);
        if (!fixed_launch_of_job(&plan->arena, job, served->scope, original, err))
            return false;
        terms.problem = &plan->problem;
        terms.original = original;
    }
    served->guard = guard_new(&plan->arena, &terms, err);
    return served->guard;
}

const char *plan_why_not_worth(const struct plan *plan, size_t variant, const struct standing *standing,
                               bool is_problem)
{
    if (standing->verdict == STANDING_LOSES)
        return "a variant was slower than the baseline at this size";
    /* Whoever accepts a nearest match takes a config that assumes nothing from however far. */
    bool is_trusted = plan->match == MATCH_NEAREST ? !json_array_size(plan->variants[variant].assumptions)
                                                   : standing->verdict == STANDING_UNTIMED;
    if (standing->verdict == STANDING_WINS || (is_problem && is_trusted))
        return NULL;
    return "no variant was raced near this size";
}

/* The arguments of the problem's launch, each buffer by itself. */
static struct given *given_of_problem(struct arena *arena, const struct plan *plan, struct error *err)
{
    const struct job *job = plan->question.job;
    struct given *args = ARENA_ARRAY(arena, struct given, job->arg_count);
    for (size_t i = 0; i < job->arg_count; i++) {
        const struct fixed_arg *fixed = &plan->problem.args[i];
        args[i] = (struct given){true, fixed->size, .root = (cl_mem)&args[i], .end = fixed->size};
        memcpy(args[i].region, fixed->region, sizeof fixed->region);
        if (job->args[i].kind != ARG_VALUE)
            continue;
        args[i].bytes = ARENA_ARRAY(arena, unsigned char, fixed->size);
        if (!arg_value(job, i, plan->variants[plan->count - 1].scope, args[i].bytes, err))
            return NULL;
    }
    return args;
}

static bool suits_problem(struct plan *plan, size_t variant, const struct scope *baseline,
                          const struct given *args, struct error *err)
{
    struct served *served = &plan->variants[variant];
    if (!evaluate(&plan->question, baseline, served, err) || !fits(&plan->question, served, err) ||
        !make_guard(plan, served, err))
        return false;
    struct size_class size_class = ranking_class(&plan->ranking, &plan->problem.range, args);
    struct standing standing = ranking_standing(&plan->ranking, served->rank, &size_class);
    const char *why = guard_broken(served->guard, &plan->problem.range, args);
    if (!why)
        why = plan_why_not_worth(plan, variant, &standing, true);
    return !why || FAIL(err, ERR_FAILED, "%s", why);
}

/* Drops those of another problem's variants that would not run for this one. Fails if that leaves none. */
static bool keep_suited(struct plan *plan, const struct scope *baseline, struct error *err)
{
    if (plan->count == 1)
        return fits(&plan->question, plan->variants, err);
    AUTO_ARENA arena = {0};
    const struct given *args = given_of_problem(&arena, plan, err);
    for (size_t i = plan->count - 1; args && i-- > 0;) {
        if (suits_problem(plan, i, baseline, args, err))
            continue;
        served_clear(&plan->variants[i]);
        memmove(&plan->variants[i], &plan->variants[i + 1], (--plan->count - i) * sizeof *plan->variants);
        plan->variants[plan->count] = (struct served){0};
    }
    return args && plan->count > 1;
}

static bool keep_all(struct plan *plan, const struct scope *baseline, struct error *err)
{
    for (struct served *served = plan->variants; served + 1 < plan->variants + plan->count; served++)
        if (!evaluate(&plan->question, baseline, served, err) || !make_guard(plan, served, err))
            return false;
    return true;
}

static bool take_offer(struct plan *plan, const struct scope *baseline, const json_t *offer,
                       const struct buf *attached, struct error *err)
{
    if (!take_variants(plan, offer, attached) ||
        !ranking_from_json(&plan->arena, offer, kernel_args_of_job(plan->question.job), &plan->ranking) ||
        (plan->match == MATCH_NEAREST && !json_object_get(offer, "problem")))
        return FAIL(err, ERR_FAILED, "the answer is malformed");
    if (plan->match == MATCH_NEAREST &&
        !job_builds_alike(plan->question.job, plan->question.problem, json_object_get(offer, "problem")))
        return FAIL(err, ERR_FAILED, "its macros were worked out for that problem");
    if (plan->match == MATCH_BORROWED) {
        plan->borrowed = plan->variants[0];
        plan->variants[0] = (struct served){0};
        drop_variants(plan);
        return evaluate(&plan->question, baseline, &plan->borrowed, err);
    }
    if (!evaluate(&plan->question, baseline, &plan->variants[plan->count - 1], err) ||
        !fix_problem(plan, err))
        return false;
    bool is_kept =
        plan->match == MATCH_NEAREST ? keep_suited(plan, baseline, err) : keep_all(plan, baseline, err);
    return is_kept && is_sound(plan, baseline, err);
}

static char *explain(const struct plan *plan, const json_t *offer, const char *given)
{
    if (plan->match == MATCH_NEAREST) {
        AUTO(free) char *problem = json_compact(json_object_get(offer, "problem"));
        return str_format("this problem was never tuned: the config was checked and timed for %s", problem);
    }
    if (plan->match == MATCH_EXACT)
        return given ? str_format(EXACT_REASON "; %s", given) : str_dup(EXACT_REASON);
    return str_dup(given ? given : "");
}

static void take_answer(struct plan *plan, const struct scope *baseline, const json_t *answer,
                        const struct buf *attached)
{
    const char *given = json_get_text(answer, "reason");
    const json_t *offers = json_object_get(answer, "offers");
    enum match match = MATCH_BORROWED;
    while (match && !str_eq(match_names[match], json_get_text(answer, "match")))
        match--;
    struct error misfit = {ERR_NONE};
    for (size_t i = 0; match && i < json_array_size(offers); i++) {
        const json_t *offer = json_array_get(offers, i);
        plan->match = match;
        if (take_offer(plan, baseline, offer, attached, &misfit)) {
            plan->result_id = json_get_int(offer, "result");
            plan->speedup = match == MATCH_EXACT ? json_get_number(offer, "speedup") : NAN;
            plan->reason = explain(plan, offer, given);
            return;
        }
        plan_clear(plan);
        plan->match = MATCH_NONE;
    }
    if (!misfit.code)
        plan->reason = str_dup(given ? given : "the answer is malformed");
    else if (match == MATCH_NEAREST)
        plan->reason = str_format("tuned only for another problem, whose config does not fit this one: %s",
                                  misfit.message);
    else
        plan->reason = str_format("the stored result cannot be used: %s", misfit.message);
}

bool plan_make(const struct question *question, const json_t *answer, const struct buf *attached,
               const char *trouble, struct plan *out, struct error *err)
{
    out->question = *question;
    out->speedup = NAN;
    struct scope baseline;
    if (!scope_init(&baseline, question->job, question->problem, question->target->limits, err) ||
        !scope_check_macros(&baseline, question->job, err))
        return false;
    if (answer)
        take_answer(out, &baseline, answer, attached);
    else
        out->reason = str_dup(trouble);
    if (out->count)
        return true;
    out->count = 1;
    out->variants->config = mem_must(json_object());
    out->variants->assumptions = mem_must(json_array());
    return evaluate(question, &baseline, out->variants, err) && fix_problem(out, err);
}

static char *build_options(const struct question *question, const struct served *served)
{
    const struct job *job = question->job;
    AUTO(free) char *jobs = job_build_options(job, served->scope),
                    *own = variant_options(jobs, served->overrides);
    AUTO_BUF options = {0};
    buf_puts(&options, own);
    job_add_include_options(job, question->folder, target_is_pocl(question->target), &options);
    return buf_take(&options);
}

static json_t *parameters_to_json(const struct job *job, const struct served *served)
{
    json_t *parameters = json_object();
    for (size_t i = 0; i < job->parameter_count; i++)
        json_object_set_new(parameters, job->parameters[i].name, value_to_json(served->scope->slots[i]));
    return parameters;
}

static json_t *local_bytes_to_json(const struct job *job, const struct served *served)
{
    json_t *sizes = json_object();
    struct error ignored;
    for (size_t i = 0, size; i < job->arg_count; i++)
        if (job->args[i].kind == ARG_LOCAL &&
            variant_local_bytes(job, served->overrides, i, served->scope, &size, &ignored))
            json_object_set_new(sizes, job->args[i].name, json_integer((json_int_t)size));
    return sizes;
}

static json_t *extra_args_to_json(const struct job *job, const struct served *served)
{
    json_t *values = json_array();
    struct extra_args extra = {0};
    struct error ignored;
    variant_args(job, served->overrides, served->scope, &extra, &ignored);
    for (size_t i = 0; i < extra.count; i++)
        json_array_append_new(values, json_integer(extra.at[i]));
    return values;
}

json_t *plan_to_json(const struct plan *plan)
{
    const struct question *question = &plan->question;
    const struct job *job = question->job;
    const struct served *best = plan->match == MATCH_BORROWED ? &plan->borrowed : plan->variants;
    json_t *config = parameters_to_json(job, best);
    json_object_update(config, best->whole_config ? best->whole_config : best->config);

    struct error ignored;
    AUTO(free) char *options = build_options(question, best);
    const struct range *range = &best->range;
    json_t *json =
        JSON("{s:s, s:o, s:o, s:s?, s:o, s:o, s:o, s:o, s:O, s:o*, s:s, s:s, s:s, s:O, s:o, s:o}", "match",
             match_names[plan->match], "reason", json_from_text(plan->reason), "config", config, "source",
             best->source ? best->source : job->source->text, "options", json_from_text(options), "global",
             sizes_to_json(range->global, range->dims), "local", sizes_to_json(range->local, range->dims),
             "offset", sizes_to_json(range->offset, range->dims), "assumptions", best->assumptions,
             "constants", job->source->module ? job_constants(job, best->scope, &ignored) : NULL, "kernel",
             job->kernel, "device", question->target->name, "driver", question->target->driver_version,
             "problem", question->problem, "speedup", json_from_number(plan->speedup), "parameters",
             parameters_to_json(job, plan->variants));
    json_object_set_new(json, "local_bytes", local_bytes_to_json(job, best));
    json_object_set_new(json, "extra_args", extra_args_to_json(job, best));
    json_object_set_new(json, "bits",
                        json_from_text(plan->match == MATCH_EXACT ? bits_name(best->bits) : NULL));
    return json;
}

cl_kernel plan_build(const struct plan *plan, size_t variant, cl_context context, cl_device_id device,
                     struct error *err)
{
    const struct job *job = plan->question.job;
    const struct served *served = &plan->variants[variant];
    AUTO(free) char *load_options = variant_options(job->options, served->overrides);
    /* hone 0.1, which recorded no bits, may have stored a binary that has forgotten its SPIR-V constants. */
    bool is_doubtful = job->source->module && served->bits == BITS_UNKNOWN;
    cl_kernel kernel =
        build_from_binary(is_doubtful ? &(struct buf){0} : &served->binary, served->checksum.hex,
                          load_options, job->kernel, context, device, err);
    if (kernel)
        return kernel;
    if (plan->question.binaries_only) {
        error_set(err, ERR_BUILD, "its binary is missing, damaged or refused");
        return NULL;
    }
    if (job->source->module && !plan->question.target->takes_spirv) {
        error_set(err, ERR_BUILD, "%s does not take SPIR-V", plan->question.target->name);
        return NULL;
    }
    AUTO(free) char *options = build_options(&plan->question, served);
    AUTO_JSON *constants = job_constants(job, served->scope, err);
    struct ocl_source source = {served->source ? served->source : job->source->text, job->source->module,
                                job->source->module_size, constants, .options = options};
    return constants ? build_kernel(&source, job->kernel, context, device, err) : NULL;
}
