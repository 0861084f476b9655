#include "daemon/rewrite/reach.h"

#include <ctype.h>

enum { MAX_PASTED_NAME = 128, LONG_PIECE = 4 };

/* Whether name[from, to) is a symbol that pasting could have used, at one end of the name. The other part may
 * come from a -D, so it need not be in the text; but not every variable `f` is a part of `filter`. */
static uint32_t piece_at(const struct symbols *symbols, const char *name, size_t length, size_t cut,
                         bool front)
{
    uint32_t start = symbols_find(symbols, name, cut), end = symbols_find(symbols, name + cut, length - cut);
    unsigned char left = name[cut - 1], right = name[cut];
    bool seam = !isalpha(left) || !isalpha(right) || (islower(left) && isupper(right));
    return seam || (start && end) || (front ? cut : length - cut) >= LONG_PIECE ? (front ? start : end) : 0;
}

static void link_pieces(struct survey *survey, const struct symbols *symbols, uint32_t symbol)
{
    const char *name = symbols->all[symbol].text;
    size_t length = strnlen(name, MAX_PASTED_NAME + 1);
    for (size_t cut = 1; cut < length && length <= MAX_PASTED_NAME; cut++) {
        for (int front = 0; front < 2; front++) {
            uint32_t piece = piece_at(symbols, name, length, cut, front);
            if (piece && piece != survey->kernel)
                graph_link(&survey->uses, node_of_symbol(piece), node_of_symbol(symbol));
        }
    }
}

/* Once the kernel uses a macro that pastes, it may use any helper or macro that it names a part of. */
static void follow_pasting(struct survey *survey, const struct program *program)
{
    bool pastes = false;
    AUTO(free) bool *callable = NEW_ARRAY(bool, program->symbols.count);
    for (size_t i = 1; i < program->macro_count; i++) {
        const struct macro *macro = &program->macros[i];
        if (program->branches[macro->branch].liveness == BRANCH_DEAD)
            continue;
        callable[macro->symbol] = true;
        pastes |= macro->pastes && graph_is_marked(&survey->uses, node_of_symbol(macro->symbol));
    }
    for (size_t i = 0; i < survey->function_count; i++)
        callable[survey->functions[i].name] |= !survey->functions[i].is_kernel;
    for (size_t i = 0; pastes && i < program->symbols.count; i++)
        if (callable[i])
            link_pieces(survey, &program->symbols, i);
}

/* Functions that the driver lists under their own names are not the kernel under another. */
static void rule_out_listed(struct survey *survey, const struct symbols *symbols, const char *names)
{
    AUTO(free) bool *listed = NEW_ARRAY(bool, symbols->count);
    for (const char *name = names; name && *name; name += strcspn(name, ";"), name += *name == ';')
        listed[symbols_find(symbols, name, strcspn(name, ";"))] = true;
    for (size_t i = 0; i < survey->function_count; i++)
        if (survey->functions[i].match != MATCH_NAME && listed[survey->functions[i].name])
            survey->functions[i].match = MATCH_NONE;
}

/* An edit in a macro reaches every function that the macro defines, and the kernel may call one of those. */
static bool shares_brace(const struct survey *survey, const struct function *kernel)
{
    for (size_t i = 0; i < survey->function_count; i++) {
        const struct function *other = &survey->functions[i];
        if (other->brace == kernel->brace && other->node != kernel->node && other->name != kernel->name &&
            graph_is_marked(&survey->uses, other->node))
            return true;
    }
    return false;
}

bool reach_from_kernel(struct survey *survey, const struct program *program, const char *kernel_names)
{
    rule_out_listed(survey, &program->symbols, kernel_names);
    unsigned best = MATCH_NONE;
    for (size_t i = 0; i < survey->function_count; i++)
        best = MAX(best, (unsigned)survey->functions[i].match);

    uint32_t node = 0;
    bool several = false;
    graph_mark(&survey->uses, node_of_symbol(survey->kernel));
    for (size_t i = 0; best && i < survey->function_count; i++) {
        if (survey->functions[i].match == best) {
            several |= node && node != survey->functions[i].node;
            graph_mark(&survey->uses, node = survey->functions[i].node);
        }
    }
    follow_pasting(survey, program);

    /* A guess is good enough for loops, but constants in the wrong function would change what it computes. */
    bool found = best > MATCH_VAGUE || (best && !several && !survey->include);
    size_t kept = 0;
    for (size_t i = 0; i < survey->signature_count; i++) {
        struct signature *signature = &survey->signatures[i];
        const struct function *function = &survey->functions[signature->function];
        if (found && function->match == best && !shares_brace(survey, function)) {
            survey->signatures[kept++] = *signature;
        } else {
            pieces_clear(&signature->pieces);
            free(signature->unique);
        }
    }
    survey->signature_count = kept;
    return found;
}
