#include "daemon/server/methods.h"

#include "common/store/queries.h"
#include "daemon/runtime/db.h"
#include "daemon/runtime/settings.h"
#include "daemon/tuning/renew.h"

#define SERVICE "org.varlink.service"

static const char description[] = {
#include "org.hone.varlink.inc"
};

static const char service_description[] =
    "interface " SERVICE "\n"
    "method GetInfo() -> (vendor: string, product: string, version: string, url: string,"
    " interfaces: []string)\n"
    "method GetInterfaceDescription(interface: string) -> (description: string)\n"
    "error InterfaceNotFound (interface: string)\n"
    "error MethodNotFound (method: string)\n"
    "error MethodNotImplemented (method: string)\n"
    "error InvalidParameter (parameter: string)\n";

bool call_read(const struct call *call, struct error *err, const char *format, ...)
{
    AUTO_JSON *none = json_object();
    json_error_t slip;
    va_list args;
    va_start(args, format);
    int status =
        json_vunpack_ex(call->parameters ? (json_t *)call->parameters : none, &slip, 0, format, args);
    va_end(args);
    return status == 0 || FAIL(err, ERR_USAGE, "parameters: %s", slip.text);
}

json_t *call_query(const struct call *call, const char *name, struct error *err)
{
    return query_run(query_find(name),
                     &(struct query){db_reader(), call->peer->uid, call->parameters, call->reply_attached},
                     err);
}

static json_t *method_lookup(const struct call *call, struct error *err)
{
    json_t *reply = call_query(call, "Lookup", err);
    const json_t *answers = json_object_get(reply, "answers");
    const json_t *kernels = json_object_get(call->parameters, "kernels");
    /* A caller on a driver that the daemon has not seen is how a running daemon learns of an update. */
    for (size_t i = 0; i < json_array_size(answers); i++) {
        const char *match = json_get_text(json_array_get(answers, i), "match");
        if (str_eq(match, "borrowed"))
            renew_request();
        else if (str_eq(match, "none"))
            renew_notice(json_get_text(json_array_get(kernels, i), "target"));
    }
    return reply;
}

static json_t *method_variants(const struct call *call, struct error *err)
{
    renew_notice(json_get_text(call->parameters, "target"));
    return call_query(call, "Variants", err);
}

enum right { ANYONE, SUBMITTERS, ADMINS };

static const struct {
    const char *name;
    method *call;
    enum right right;
} methods[] = {
    {"Lookup", method_lookup, ANYONE},
    {"Jobs", method_jobs, ANYONE},
    {"Status", method_status, ANYONE},
    {"Devices", method_devices, ANYONE},
    {"Watch", method_watch, ANYONE},
    {"Cancel", method_cancel, ANYONE},
    {"Forget", method_forget, ANYONE},
    {"Submit", method_submit, SUBMITTERS},
    {"Upload", method_upload, SUBMITTERS},
    {"Stage", method_stage, SUBMITTERS},
    {"ImportStaged", method_import_staged, SUBMITTERS},
    {"Import", method_import, SUBMITTERS},
    {"Variants", method_variants, ANYONE},
    {"Report", method_report, ANYONE},
    {"Continue", method_continue, SUBMITTERS},
    {"Publish", method_publish, ADMINS},
    {"Pause", method_pause, ADMINS},
    {"Resume", method_resume, ADMINS},
    {"Backup", method_backup, ADMINS},
    {"Collect", method_collect, ADMINS},
    {"Stop", method_stop, ADMINS},
};

static bool check_right(const struct peer *peer, const char *name, enum right right, struct error *err)
{
    if (right == SUBMITTERS && !peer->may_submit)
        return FAIL(err, ERR_DENIED,
                    "only members of the group \"%s\" may submit jobs: ask the administrator, or set "
                    "HONE_DIR to run a daemon of your own",
                    settings.group);
    return right != ADMINS || peer->is_admin ||
           FAIL(err, ERR_DENIED, "%s is for root and the daemon's own user", name);
}

static json_t *service_error(const char *name, const char *key, const char *value)
{
    return JSON("{s:s+, s:{s:s}}", "error", SERVICE ".", name, "parameters", key, value ? value : "");
}

static json_t *answer_service(const char *name, const struct call *call)
{
    if (str_eq(name, SERVICE ".GetInfo"))
        return reply_with(JSON("{s:s, s:s, s:s, s:s, s:[s, s]}", "vendor", "hone", "product", "honed",
                               "version", HONE_VERSION_TEXT, "url", "man:honed(8)", "interfaces", SERVICE,
                               INTERFACE));
    if (!str_eq(name, SERVICE ".GetInterfaceDescription"))
        return service_error("MethodNotFound", "method", name);
    const char *interface = json_get_text(call->parameters, "interface");
    if (!str_eq(interface, INTERFACE) && !str_eq(interface, SERVICE))
        return service_error("InterfaceNotFound", "interface", interface);
    return reply_with(
        JSON("{s:s}", "description", str_eq(interface, INTERFACE) ? description : service_description));
}

json_t *methods_answer(const char *name, const struct call *call)
{
    if (call->parameters && !json_is_object(call->parameters) && !json_is_null(call->parameters))
        return service_error("InvalidParameter", "parameter", "parameters");
    if (!name || !str_starts(name, INTERFACE "."))
        return answer_service(name, call);
    const char *short_name = name + strlen(INTERFACE ".");
    struct error err;
    json_t *parameters = NULL;
    size_t i = 0;
    while (i < COUNT(methods) && !str_eq(methods[i].name, short_name))
        i++;
    if (i < COUNT(methods))
        parameters =
            check_right(call->peer, short_name, methods[i].right, &err) ? methods[i].call(call, &err) : NULL;
    else if (query_find(short_name))
        parameters = call_query(call, short_name, &err);
    else
        return service_error("MethodNotFound", "method", name);
    if (!parameters && call->reply_attached)
        buf_clear(call->reply_attached);
    return parameters ? reply_with(parameters) : reply_with_error(&err);
}
