#include "common/variant/config.h"

#include "common/base/text.h"

const char *const knob_local_names[3] = {"local[0]", "local[1]", "local[2]"};

bool config_range(const struct job *job, const json_t *config, struct scope *scope, struct range *out,
                  struct error *err)
{
    scope_set_config(scope, job, config);
    if (!range_eval(job, scope, out, err))
        return false;
    if (json_get_int(config, knob_local_names[0]) > 0)
        for (size_t i = 0; i < 3; i++)
            out->local[i] = MAX(1, json_get_int(config, knob_local_names[i]));
    return true;
}

static enum scalar constant_scalar(const struct spirv_constant *constant, struct value value)
{
    bool is_float = constant->kind == SPIRV_FLOAT, negative = value_number(value) < 0;
    enum scalar scalar = 0;
    /* SPIR-V integers have no sign of their own. */
    while (scalar < SCALAR_DOUBLE &&
           (scalar_size(scalar) != constant->size || scalar_is_float(scalar) != is_float ||
            (!is_float && scalar_is_signed(scalar) != negative)))
        scalar++;
    return scalar;
}

json_t *job_constants(const struct job *job, const struct scope *scope, struct error *err)
{
    AUTO_JSON *constants = json_array();
    for (size_t i = 0; i < job->parameter_count; i++) {
        const struct spirv_constant *constant = source_constant(job->source, job->parameters[i].name);
        if (!constant)
            continue;
        unsigned char bytes[sizeof(double)];
        enum scalar scalar = constant_scalar(constant, scope->slots[i]);
        if (!scalar_store(scalar, scope->slots[i], bytes, err)) {
            error_prefix(err, "%s: parameters.%s", job->name, job->parameters[i].name);
            return NULL;
        }
        AUTO(free) char *hex = text_to_hex(bytes, scalar_size(scalar));
        json_array_append_new(constants, JSON("{s:I, s:s}", "id", (json_int_t)constant->id, "bytes", hex));
    }
    return TAKE(constants);
}

json_t *sizes_to_json(const size_t sizes[3], size_t dims)
{
    if (!sizes[0] && !sizes[1] && !sizes[2])
        return json_null();
    json_t *list = json_array();
    for (size_t i = 0; i < dims; i++)
        json_array_append_new(list, json_integer((json_int_t)sizes[i]));
    return list;
}

void knob_explain(const char *name, const json_t *value, struct buf *out)
{
    struct value plain = value_int(0);
    value_from_json(value, &plain);
    AUTO_BUF text = {0};
    value_print(plain, &text);

    if (str_starts(name, KNOB_UNROLL_PREFIX)) {
        buf_printf(out, "loop at %s ", name + strlen(KNOB_UNROLL_PREFIX));
        if (str_eq(text.data, "1"))
            buf_puts(out, "not unrolled");
        else if (json_is_integer(value))
            buf_printf(out, "unrolled %s times", text.data);
        else
            buf_puts(out, str_eq(text.data, "full")   ? "fully unrolled"
                          : str_eq(text.data, "none") ? "without its unroll hint"
                                                      : "as written");
    } else if (str_starts(name, KNOB_CONSTANT_PREFIX)) {
        buf_printf(out, "%s %s", name + strlen(KNOB_CONSTANT_PREFIX),
                   json_is_true(value) ? "compiled in as a constant" : "passed at launch");
    } else if (str_eq(name, KNOB_RESTRICT_NAME)) {
        buf_puts(out,
                 json_is_true(value) ? "buffers declared not to overlap (restrict)" : "buffers may overlap");
    } else if (str_starts(name, "local[")) {
        buf_printf(out, "work-group size %s in dimension %c", text.data, name[strlen("local[")]);
    } else {
        buf_printf(out, "%s = %s", name, buf_text(&text));
    }
}
