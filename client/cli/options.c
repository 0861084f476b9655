#include "client/cli/cli.h"

#include "common/base/text.h"

#include <errno.h>
#include <math.h>

enum { MOST_OPTIONS = 32 };

static const struct option shared[] = {
    {"device", "SEL", "an index, gpu, cpu, all or part of a name; several with commas"},
    {"budget", "SECONDS", "time to tune, for each kernel, device and problem", OPTION_SECONDS},
    {"trials", "N", "stop after so many new trials", OPTION_COUNT},
    {"problem", "NAME=VALUE", "set one of the problem's values; may be repeated", OPTION_LIST},
    {"objective", "NAME", "time or energy, in place of the job's"},
    {"detach", NULL, "leave the tuning to the daemon, and return", OPTION_FLAG},
    {"all", NULL, "all of yours", OPTION_FLAG},
};

static const struct option universal[] = {
    {"json", NULL, "print one JSON value", OPTION_FLAG},
    {"help", NULL, "print this", OPTION_FLAG},
};

static size_t list_options(const struct command *command, const struct option *out[MOST_OPTIONS])
{
    size_t count = 0;
    AUTO(free) char *names = str_format(" %s ", command->shared_options ? command->shared_options : "");
    for (size_t i = 0; i < COUNT(shared); i++) {
        AUTO(free) char *name = str_format(" %s ", shared[i].name);
        if (strstr(names, name))
            out[count++] = &shared[i];
    }
    for (const struct option *own = command->own_options; own && own->name; own++)
        out[count++] = own;
    for (size_t i = 0; i < COUNT(universal); i++)
        out[count++] = &universal[i];
    return count;
}

/* The caller frees. */
static char *synopsis(const struct command *command)
{
    return command->operands ? str_format("hone %s [OPTION]... %s", command->name, command->operands)
                             : str_format("hone %s [OPTION]...", command->name);
}

static void print_help(const struct command *command)
{
    AUTO(free) char *line = synopsis(command);
    printf("Usage: %s\n\n%s.\n\n", line, command->summary);
    const struct option *options[MOST_OPTIONS];
    for (size_t i = 0, count = list_options(command, options); i < count; i++) {
        AUTO(free) char *usage =
            str_format("--%s %s", options[i]->name, options[i]->operand ? options[i]->operand : "");
        printf("  %-22s %s\n", usage, options[i]->help);
    }
}

static const struct option *find_option(const struct command *command, const char *name, struct error *err)
{
    const struct option *options[MOST_OPTIONS];
    const char *names[MOST_OPTIONS];
    size_t count = list_options(command, options), i;
    for (i = 0; i < count; i++)
        names[i] = options[i]->name;
    AUTO(free) char *advice = str_format("`hone %s --help` lists them", command->name);
    if (text_choose("option", name, names, count, advice, &i, err))
        return options[i];
    error_prefix(err, "%s", command->name);
    return NULL;
}

static bool set_option(const struct option *option, const char *value, json_t *into, struct error *err)
{
    if ((option->kind == OPTION_FLAG) != !value)
        return FAIL(err, ERR_USAGE, value ? "--%s takes no value" : "--%s needs a value", option->name);
    char *end;
    json_t *json;
    errno = 0;
    if (option->kind == OPTION_SECONDS) {
        double seconds = strtod(value, &end);
        if (*end || !(seconds > 0) || isinf(seconds))
            return FAIL(err, ERR_USAGE, "--%s: \"%s\" is not a number of seconds above zero", option->name,
                        value);
        json = json_real(seconds);
    } else if (option->kind == OPTION_WHOLE || option->kind == OPTION_COUNT) {
        long long number = strtoll(value, &end, 10), least = option->kind == OPTION_COUNT;
        if (*end || end == value || errno || number < least)
            return FAIL(err, ERR_USAGE, "--%s: \"%s\" is not a whole number from %lld up", option->name,
                        value, least);
        json = json_integer(number);
    } else if (option->kind == OPTION_LIST) {
        json = json_object_get(into, option->name) ? json_incref(json_object_get(into, option->name))
                                                   : json_array();
        json_array_append_new(json, json_from_text(value));
    } else {
        /* A path need not be UTF-8. */
        json = value ? json_string_nocheck(value) : json_true();
    }
    json_object_set_new(into, option->name, json);
    return true;
}

bool options_parse(const struct command *command, char **words, struct invocation *out, struct error *err)
{
    for (bool only_operands = false; *words; words++) {
        if (only_operands || (*words)[0] != '-' || !(*words)[1]) {
            PUSH(out->operands, out->operand_count) = *words;
            only_operands |= command->wraps_program;
            continue;
        }
        only_operands = str_eq(*words, "--");
        if (only_operands)
            continue;
        AUTO(free) char *name = str_dup(str_eq(*words, "-h") ? "help" : *words + strspn(*words, "-"));
        char *value = name;
        strsep(&value, "=");
        const struct option *option = find_option(command, name, err);
        if (option && !value && option->kind != OPTION_FLAG && words[1])
            value = *++words;
        if (!option || !set_option(option, value, out->options, err))
            return false;
    }
    if (json_get_bool(out->options, "help")) {
        print_help(command);
        exit(0);
    }
    AUTO(free) char *line = synopsis(command);
    return (out->operand_count >= command->least_operands && out->operand_count <= command->most_operands) ||
           FAIL(err, ERR_USAGE, "usage: %s", line);
}
