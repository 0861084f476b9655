#include "client/cli/cli.h"
#include "client/cli/terminal.h"
#include "common/base/text.h"

#include <locale.h>

static const struct command *const commands[] = {
    &init_command,   &check_command,  &tune_command,    &run_command,    &capture_command,
    &lookup_command, &list_command,   &show_command,    &trials_command, &compare_command,
    &report_command, &export_command, &import_command,  &forget_command, &devices_command,
    &jobs_command,   &watch_command,  &cancel_command,  &status_command, &stop_command,
    &pause_command,  &resume_command, &publish_command, &backup_command, &gc_command,
};

static void print_help(FILE *stream)
{
    fputs("Usage: hone COMMAND [OPTION]...\n\nTunes OpenCL kernels for this machine's devices, and remembers "
          "how.\n\n",
          stream);
    for (size_t i = 0; i < COUNT(commands); i++)
        fprintf(stream, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\n`hone COMMAND --help` tells more. Every command takes --json.\n", stream);
}

static const struct command *find_command(const char *name, struct error *err)
{
    const char *names[COUNT(commands)];
    size_t i;
    for (i = 0; i < COUNT(commands); i++)
        names[i] = commands[i]->name;
    return text_choose("command", name, names, COUNT(names), "`hone --help` lists them", &i, err)
               ? commands[i]
               : NULL;
}

static void print_json(const json_t *value)
{
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    putchar('\n');
}

/* A job that ends replaces its result, under a new id, whoever is reading it. */
static json_t *gather(const struct command *command, struct invocation *invocation, struct error *err)
{
    enum { MOST_TRIES = 5 };
    for (int tries = 1;; tries++) {
        invocation->outdated = false;
        json_t *output = command->run(invocation, err);
        if (output || !invocation->outdated || tries == MOST_TRIES)
            return output;
    }
}

static int run(char **words, struct invocation *invocation)
{
    struct error err;
    const struct command *command = find_command(*words, &err);
    /* So that bad usage is told in JSON too. A wrapped program's arguments are its own. */
    for (char **word = words; !(command && command->wraps_program) && *word && !str_eq(*word, "--"); word++)
        invocation->json |= str_eq(*word, "--json");
    bool parsed = command && options_parse(command, words + 1, invocation, &err);
    invocation->json |= json_get_bool(invocation->options, "json");
    AUTO_JSON *output = parsed ? gather(command, invocation, &err) : NULL;
    if (!output) {
        say(stderr, "hone: %s\n", err.message);
        output = JSON("{s:s, s:s}", "error", error_name(err.code), "message", err.message);
        if (invocation->json)
            print_json(output);
        return error_exit_status(err.code);
    }
    if (invocation->json && !invocation->has_printed)
        print_json(output);
    else if (command->print && !invocation->has_printed)
        command->print(output);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return invocation->exit_status;
    say(stderr, "hone: the output could not be written: %m\n");
    return 1;
}

int main(int argc, char **argv)
{
    (void)argc;
    setlocale(LC_CTYPE, "");
    struct invocation invocation = {0};
    char **words = argv + 1;
    invocation.json = str_eq(*words, "--json");
    words += invocation.json;

    char *help_for[] = {*words ? words[1] : NULL, "--help", NULL};
    if (str_eq(*words, "help") && words[1]) {
        words = help_for;
    } else if (!*words || str_eq(*words, "--help") || str_eq(*words, "-h") || str_eq(*words, "help")) {
        print_help(*words ? stdout : stderr);
        return *words ? 0 : 2;
    } else if (str_eq(*words, "--version")) {
        puts("hone " HONE_VERSION_TEXT);
        return 0;
    }
    client_init(&invocation.client);
    invocation.options = json_object();
    int status = run(words, &invocation);
    client_close(&invocation.client);
    json_decref(invocation.options);
    free(invocation.operands);
    return status;
}
