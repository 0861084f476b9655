#include "client/core/question.h"

enum { USUAL_QUESTION_BYTES = 384 };

static void question_write(const struct question *question, struct buf *out)
{
    const struct job *job = question->job;
    const struct target *target = question->target;
    buf_printf(out, "{\"key\":\"%s\",\"shape\":\"%s\",\"target\":\"%s\",\"compute_units\":%llu%s%s%s%s",
               job->key.hex, job->shape.hex, target->hash.hex,
               (unsigned long long)target->limits[LIMIT_COMPUTE_UNITS],
               question->nearest ? ",\"nearest\":true" : "", question->guarded ? ",\"guarded\":true" : "",
               question->reads_parameters ? ",\"reads_parameters\":true" : "",
               question->binaries_only ? ",\"binaries_only\":true" : "");
    if (job->objective != OBJECTIVE_TIME)
        buf_printf(out, ",\"objective\":\"%s\"", objective_names[job->objective]);
    AUTO_JSON *name = json_from_text(job->kernel), *device = json_from_text(target->name);
    buf_puts(out, ",\"name\":");
    json_append(out, name);
    buf_puts(out, ",\"device\":");
    json_append(out, device);
    buf_puts(out, ",\"problem\":");
    json_append(out, question->problem);
    buf_puts(out, "}");
}

void questions_write(const struct question *questions, size_t count, struct buf *out)
{
    buf_reserve(out, USUAL_QUESTION_BYTES * count);
    buf_puts(out, "{\"kernels\":[");
    for (size_t i = 0; i < count; i++) {
        buf_puts(out, i ? "," : "");
        question_write(&questions[i], out);
    }
    buf_puts(out, "],\"overrides\":true}");
}
