/* Drivers split their options in different ways, and some know no quoting. So a space in a value is written
 * as an empty comment, which the preprocessor turns back into a space. */
#include "common/job/macros.h"

#include <math.h>

#define SPACE_IN_OPTION "/**/"

bool macro_check_text(const char *text, struct error *err)
{
    for (const char *at = text; *at; at++) {
        if ((unsigned char)*at < ' ' || (unsigned char)*at > '~' || strchr("\"'\\", *at))
            return FAIL(err, ERR_BAD_JOB, "\"%s\" cannot follow -D; use ASCII without quotes or backslashes",
                        text);
        char after_spaces = at[1 + strspn(at + 1, " ")];
        if (str_starts(at, "/ ") && after_spaces && strchr("/*=", after_spaces))
            return FAIL(err, ERR_BAD_JOB,
                        "\"%s\" cannot follow -D; put what comes after \"/\" in parentheses", text);
    }
    return true;
}

bool macro_check_value(struct value value, struct error *err)
{
    if (value.kind == VALUE_TEXT)
        return macro_check_text(value.text, err);
    return isfinite(value_number(value)) ||
           FAIL(err, ERR_BAD_JOB, "%s is not finite", value_show(value).text);
}

static bool eval_macro(const struct scope *scope, const struct derived_macro *macro, struct value *out,
                       struct error *err)
{
    return expr_eval(macro->value, scope->slots, out, err) && macro_check_value(*out, err);
}

bool scope_check_macro(const struct scope *scope, const struct job *job, size_t macro, struct error *err)
{
    struct value value;
    return eval_macro(scope, &job->macros[macro], &value, err) ||
           FAIL_AT(err, "%s: macros.%s", job->name, job->macros[macro].name);
}

bool scope_check_macros(const struct scope *scope, const struct job *job, struct error *err)
{
    for (size_t i = 0; i < job->macro_count; i++)
        if (!scope_check_macro(scope, job, i, err))
            return false;
    return true;
}

static void add_define(struct buf *options, const char *name, struct value value)
{
    buf_printf(options, "%s-D%s=", options->size ? " " : "", name);
    if (value.kind != VALUE_TEXT) {
        value_print(value, options);
        return;
    }
    for (const char *at = value.text; *at;) {
        size_t length = strcspn(at, " "), spaces = strspn(at + length, " ");
        buf_add(options, at, length);
        /* After a slash, the comment would become one that runs to the end of the line. */
        if (spaces && length && at[length - 1] != '/')
            buf_puts(options, SPACE_IN_OPTION);
        at += length + spaces;
    }
}

char *job_build_options(const struct job *job, const struct scope *scope)
{
    AUTO_BUF options = {0};
    buf_puts(&options, job->options);
    for (size_t i = 0; i < job->parameter_count && !job->is_spirv; i++)
        if (job->parameters[i].is_macro)
            add_define(&options, job->parameters[i].name, scope->slots[i]);
    for (size_t i = 0; i < job->macro_count; i++) {
        struct value value;
        struct error ignored;
        if (eval_macro(scope, &job->macros[i], &value, &ignored))
            add_define(&options, job->macros[i].name, value);
    }
    return buf_take(&options);
}

size_t job_list_macros(const struct job *job, const char *names[JOB_MAX_DEFINED])
{
    size_t count = 0;
    for (size_t i = 0; i < job->parameter_count && !job->is_spirv; i++)
        if (job->parameters[i].is_macro)
            names[count++] = job->parameters[i].name;
    for (size_t i = 0; i < job->macro_count; i++)
        names[count++] = job->macros[i].name;
    return count;
}

static bool quotes(const struct expr *expr, const char *name)
{
    for (const char *open = expr ? expr_text(expr) : ""; (open = strpbrk(open, "'\""));) {
        const char *close = strchrnul(open + 1, *open);
        if (memmem(open, close - open, name, strlen(name)))
            return true;
        open = close + (*close != '\0');
    }
    return false;
}

/* The source may name it, or another macro's value. */
static bool may_be_expanded(const struct job *job, const char *name)
{
    AUTO(free) char *environment = job->environment ? json_compact(job->environment) : NULL;
    if (source_may_use(job->source, name) || strstr(job->options, name) ||
        (environment && strstr(environment, name)))
        return true;
    for (size_t i = 0; i < job->macro_count; i++)
        if (quotes(job->macros[i].value, name))
            return true;
    for (const struct parameter *other = job->parameters; other < job->parameters + job->parameter_count;
         other++) {
        if (quotes(other->baseline_expr, name))
            return true;
        for (size_t i = 0; i < other->count; i++)
            if (other->values[i].kind == VALUE_TEXT && strstr(other->values[i].text, name))
                return true;
    }
    return false;
}

bool job_compiles_parameter(const struct job *job, size_t parameter)
{
    if (job->parameters[parameter].is_macro && may_be_expanded(job, job->parameters[parameter].name))
        return true;
    for (size_t i = 0; i < job->macro_count; i++)
        if (expr_uses(job->macros[i].value, parameter, 1) && may_be_expanded(job, job->macros[i].name))
            return true;
    return false;
}

bool job_builds_alike(const struct job *job, const json_t *problem, const json_t *other)
{
    for (size_t i = 0; i < job->problem_name_count; i++) {
        const char *name = job->problem_names[i];
        if (!json_object_get(other, name) ||
            json_equal(json_object_get(problem, name), json_object_get(other, name)))
            continue;
        for (size_t macro = 0; macro < job->macro_count; macro++)
            if (expr_uses(job->macros[macro].value, job->parameter_count + i, 1))
                return false;
    }
    return true;
}
