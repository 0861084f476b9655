/* Which files a program's computed #include may mean, without knowing which #if branches are live.
 *
 * The operand is expanded once for each choice among the definitions that may be in force. Each outcome comes
 * with a test that the compiler's own preprocessor decides, so a wrong guess cannot build:
 *
 *     #if WIDE                         #if WIDE
 *     #define KIND "wide.h"            #define KIND "wide.h"
 *     #endif                    ->     #define HONE_DEFINITION_KIND 1
 *     #include KIND                    #endif
 *                                      #if defined(KIND) && HONE_DEFINITION_KIND == 1
 *                                      ...wide.h...
 */
#include "common/source/expand.h"
#include "common/source/flags.h"
#include "common/source/joiner.h"
#include "common/source/token.h"

enum { MOST_EXPANSIONS = 64 };

void joiner_note_macro(struct joiner *joiner, const struct file *file, const struct directive *directive)
{
    size_t earlier = json_get_int(joiner->last_changes, directive->name);
    PUSH(joiner->changes, joiner->change_count) = (struct change){file, directive, joiner->scope, earlier};
    json_object_set_new(joiner->last_changes, directive->name, JSON("I", (json_int_t)joiner->change_count));
}

/* What follows so many tokens of the directive. */
static const char *rest_of(struct arena *arena, const struct file *file, const struct directive *directive,
                           size_t tokens)
{
    struct lexer lexer = {.text = file->text + directive->start};
    uint32_t end = 0;
    for (size_t i = 0; i < tokens; i++)
        end = token_next(&lexer).end;
    while (token_splice_length(lexer.text + end))
        end += token_splice_length(lexer.text + end);
    return arena_own(arena, mem_dup(lexer.text + end, directive->end - directive->start - end));
}

/* A name that one expansion asked about. */
struct choice {
    const char *name;
    size_t taken, count; /* among the changes that may be in force, the latest first */
    size_t change;       /* from 1; 0 for what the options say */
    const char *definition;
};

struct guessing {
    struct joiner *joiner;
    const json_t *options; /* as flags_macros gives them */
    struct arena arena;
    struct choice *choices;
    size_t choice_count, asked;
};

static void guessing_clear(struct guessing *guessing)
{
    arena_clear(&guessing->arena);
    free(guessing->choices);
}

/* A change in a branch that is still open hides all earlier ones. */
static void make_choice(struct guessing *guessing, struct choice *choice)
{
    const struct joiner *joiner = guessing->joiner;
    choice->count = 0;
    for (size_t at = json_get_int(joiner->last_changes, choice->name);;
         at = joiner->changes[at - 1].earlier) {
        if (choice->count++ == choice->taken)
            choice->change = at;
        if (!at || joiner->scopes[joiner->changes[at - 1].scope].open || choice->count > MOST_EXPANSIONS)
            break;
    }
    const struct change *change = choice->change ? &joiner->changes[choice->change - 1] : NULL;
    if (!change)
        choice->definition = json_get_text(guessing->options, choice->name);
    else if (change->directive->kind == DIRECTIVE_DEFINE)
        choice->definition = rest_of(&guessing->arena, change->file, change->directive, 3);
    else
        choice->definition = NULL;
}

static const char *find_macro(void *context, const char *name)
{
    struct guessing *guessing = context;
    for (size_t i = 0; i < guessing->asked; i++)
        if (str_eq(guessing->choices[i].name, name))
            return guessing->choices[i].definition;
    if (guessing->asked == guessing->choice_count)
        PUSH(guessing->choices, guessing->choice_count) =
            (struct choice){arena_own(&guessing->arena, str_dup(name))};
    struct choice *choice = &guessing->choices[guessing->asked++];
    make_choice(guessing, choice);
    return choice->definition;
}

/* As an odometer turns. The same choices lead to the same questions, so those before the last change stay. */
static bool choose_next(struct guessing *guessing)
{
    guessing->asked = 0;
    for (; guessing->choice_count; guessing->choice_count--) {
        struct choice *last = &guessing->choices[guessing->choice_count - 1];
        if (++last->taken < last->count)
            return true;
    }
    return false;
}

static const char *write_test(struct guessing *guessing)
{
    struct joiner *joiner = guessing->joiner;
    AUTO_BUF test = {0};
    for (size_t i = 0; i < guessing->asked; i++) {
        const struct choice *choice = &guessing->choices[i];
        buf_printf(&test, "%s%sdefined(%s)", i ? " && " : "", choice->definition ? "" : "!", choice->name);
        if (choice->definition && choice->count > 1) {
            buf_printf(&test, " && " DEFINITION_TAG "%s == %zu", choice->name, choice->change);
            json_object_set_new(joiner->tagged, choice->name, json_true());
        }
    }
    return arena_own(&joiner->arena, buf_take(&test));
}

/* Keeps those that name a file which is there. */
static bool list_meanings(struct joiner *joiner, const struct file *from, const struct directive *include,
                          const json_t *options, struct meanings *out)
{
    SCOPED(guessing_clear) struct guessing guessing = {joiner, options};
    const char *operand = rest_of(&guessing.arena, from, include, 2);
    struct meanings found = {ARENA_ARRAY(&joiner->arena, struct meaning, MOST_EXPANSIONS)};
    size_t expansions = 0;
    do {
        if (++expansions > MOST_EXPANSIONS)
            return FAIL(joiner->err, ERR_BAD_JOB, "a computed #include in %s may mean more than %d things",
                        from->name, MOST_EXPANSIONS);
        struct directive plain = *include;
        plain.kind = DIRECTIVE_INCLUDE;
        plain.name = expand_file_name(operand, &(struct macro_finder){find_macro, &guessing}, &joiner->arena,
                                      &plain.angled);
        struct file *file = NULL;
        if (plain.name && !joiner_resolve(joiner, from, &plain, &file))
            return false;
        if (file)
            found.list[found.count++] = (struct meaning){write_test(&guessing), plain, file};
    } while (choose_next(&guessing));
    *out = found;
    return true;
}

static bool are_the_same(const struct meanings *a, const struct meanings *b)
{
    for (size_t i = 0; i < MIN(a->count, b->count); i++)
        if (a->list[i].file != b->list[i].file)
            return false;
    return a->count == b->count;
}

/* Some drivers take the quotes in a -D as a shell does, and others keep them. A program that builds shows
 * which, unless it would either way. */
bool joiner_compute(struct joiner *joiner, const struct file *from, const struct directive *include,
                    struct meanings *out)
{
    const char *options = joiner->files->from->options ? joiner->files->from->options : "";
    AUTO_JSON *kept = flags_macros(options, true), *dropped = flags_macros(options, false);
    struct meanings other = {0};
    if (!list_meanings(joiner, from, include, kept, out) ||
        (!json_equal(kept, dropped) && !list_meanings(joiner, from, include, dropped, &other)))
        return false;
    if (!out->count)
        *out = other;
    if (other.count && !are_the_same(out, &other))
        return FAIL(joiner->err, ERR_BAD_JOB,
                    "drivers differ on the quotes in a -D that a computed #include in %s uses", from->name);
    if (!out->count && joiner->scopes[joiner->scope].firm == 0)
        return FAIL(joiner->err, ERR_BAD_JOB, "hone cannot tell which file a computed #include in %s means",
                    from->name);
    for (size_t i = 0; i < out->count; i++)
        PUSH(joiner->computed, joiner->computed_count) = (struct computed){from, &out->list[i].include};
    return true;
}
