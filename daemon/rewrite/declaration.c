#include "daemon/rewrite/declaration.h"

#include "common/base/sort.h"

enum { MAX_SIGNATURES = 96, MAX_GUESSED_SIGNATURES = 32, MAX_SIGNATURE_PIECES = 8192 };

/* One declaration within the expanded run. */
struct head {
    struct program *program;
    const struct piece *at;
    size_t start, brace, end; /* `end` is past the closing brace, or the end of the run */
    size_t name, open, close; /* `open` is 0 without a parameter list */
};

/* The bracket that closes the one at `open`, or `limit`. */
static size_t closer_of(const struct piece *at, size_t open, size_t limit)
{
    char opener = at[open].punct, closer = opener == '(' ? ')' : '}';
    size_t depth = 0;
    for (size_t i = open; i < limit; i++) {
        depth += at[i].punct == opener;
        if (at[i].punct == closer && --depth == 0)
            return i;
    }
    return limit;
}

static bool is_identifier(const struct piece *piece)
{
    return piece->kind == TOKEN_NAME && piece->symbol >= WORD_COUNT;
}

/* Whether `scale_T` could be `scale_float`: what lies before and after the capitals must agree. */
static bool could_spell(const char *pasted, const char *name)
{
    const char *first = strpbrk(pasted, CAPITALS), *rest = first;
    for (const char *at = first; at; at = strpbrk(at + 1, CAPITALS))
        rest = at + 1 + strspn(at + 1, "0123456789_");
    return !first || (strncmp(pasted, name, first - pasted) == 0 && str_ends(name, rest));
}

/* Any name before a bracket may be the function's, since the others may be attributes in unknown macros. */
static bool read_names(struct survey *survey, struct head *head, struct function *function)
{
    const struct piece *at = head->at;
    bool vague = false, mentioned = false;
    for (size_t i = head->start; i < head->brace; i++) {
        if (at[i].punct == '=')
            return false;
        function->is_kernel |= word_is_kernel(at[i].symbol);
        if (at[i].punct != '(')
            continue;
        size_t open = i, close = i = closer_of(at, open, head->brace);
        if (open == head->start || close == head->brace || function->name == survey->kernel)
            continue;
        if (is_identifier(&at[open - 1])) {
            head->name = open - 1;
            function->name = at[head->name].symbol;
            graph_link(&survey->uses, node_of_symbol(function->name), function->node);
            vague = at[head->name].vague;
        } else if (head->open && head->close == open - 1) {
            vague = true; /* NAME(pieces)(parameters) */
        } else {
            continue;
        }
        head->open = open;
        head->close = close;
    }
    /* An unknown macro may be the whole head. */
    if (!head->open && head->brace == head->start + 1 && is_identifier(&at[head->start])) {
        head->name = head->start;
        function->name = at[head->name].symbol;
        vague = true;
    }
    const struct symbol *symbols = head->program->symbols.all, *name = &symbols[function->name];
    for (size_t i = head->name; function->name && i < head->brace; i++)
        mentioned |= at[i].symbol == survey->kernel && (vague || name->capitals);

    if (function->name == survey->kernel)
        function->match = MATCH_NAME;
    else if (mentioned)
        function->match = MATCH_MENTION;
    else if (at[head->name].vague ? could_spell(name->text, symbols[survey->kernel].text)
                                  : vague || (name->capitals && function->is_kernel))
        function->match = function->is_kernel ? MATCH_VAGUE : MATCH_FAINT;
    if (vague && !function->is_kernel && !mentioned)
        graph_link(&survey->uses, node_of_symbol(survey->kernel), function->node);
    return function->name;
}

static bool has_unknown_parameters(const struct head *head)
{
    for (size_t i = head->open + 1; i < head->close; i++) {
        const struct piece *piece = &head->at[i];
        bool alone = piece[-1].punct == ',' || i == head->open + 1;
        bool last = piece[1].punct == ',' || i + 1 == head->close;
        const struct symbol *symbol = &head->program->symbols.all[piece->symbol];
        if (is_identifier(piece) && !str_eq(symbol->text, "void") &&
            (piece->vague || (last && (alone || symbol->capitals)) ||
             (piece[1].punct == '(' && piece[2].punct != '*')))
            return true;
    }
    return !head->open;
}

static uint32_t find_start(const struct head *head)
{
    const struct piece *at = head->at;
    const struct tok *toks = head->program->toks;
    size_t first = head->name;
    while (first > head->start && toks[at[first - 1].root].line == toks[at[head->name].root].line)
        first--;
    bool shared = first && at[first - 1].root == at[first].root;
    return shared || at[head->brace].expanded ? 0 : at[first].root;
}

static int compare_tokens(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return ORDER(a, b);
}

static bool *find_unique(const struct head *head)
{
    size_t count = head->end - head->start;
    AUTO(free) uint32_t *origins = NEW_ARRAY(uint32_t, count);
    for (size_t i = 0; i < count; i++)
        origins[i] = head->at[head->start + i].origin;
    qsort(origins, count, sizeof *origins, compare_tokens);
    bool *unique = NEW_ARRAY(bool, head->brace + 1 - head->start);
    for (size_t i = head->start; i <= head->brace; i++) {
        const uint32_t *found = bsearch(&head->at[i].origin, origins, count, sizeof *origins, compare_tokens);
        unique[i - head->start] = !head->at[i].pasted && (found == origins || found[-1] != *found) &&
                                  (found + 1 == origins + count || found[1] != *found);
    }
    return unique;
}

static void add_signature(struct survey *survey, const struct head *head)
{
    size_t count = head->brace + 1 - head->start;
    if (survey->signature_count == MAX_SIGNATURES || count > MAX_SIGNATURE_PIECES) {
        survey->incomplete = true;
        return;
    }
    struct signature signature = {
        .function = survey->function_count - 1,
        .pieces = {mem_dup(head->at + head->start, count * sizeof *head->at), count},
        .open = head->open ? head->open - head->start : 0,
        .close = head->open ? head->close - head->start : 0,
        .unique = find_unique(head),
        .start = find_start(head),
        .opaque = has_unknown_parameters(head),
    };
    PUSH(survey->signatures, survey->signature_count) = signature;
}

static bool read_function(struct survey *survey, struct head *head, uint32_t body)
{
    const struct piece *brace = &head->at[head->brace];
    struct function function = {.node = body, .brace = brace->origin};
    if (!body) {
        /* A body that a macro made has no token of its own, and is given a symbol that no name can have. */
        AUTO(free) char *label = str_format("{%zu", survey->function_count);
        function.node = node_of_symbol(symbols_add(&head->program->symbols, label, strlen(label)));
    }
    if (!read_names(survey, head, &function))
        return false;
    for (size_t i = head->brace; i < head->end; i++) {
        if (head->at[i].expanded && (i == head->brace || head->at[i].root != head->at[i - 1].root))
            graph_link(&survey->uses, function.node, node_of_code(head->at[i].root));
        if (head->at[i].pasted)
            graph_link(&survey->uses, function.node, node_of_symbol(head->at[i].symbol));
    }
    PUSH(survey->functions, survey->function_count) = function;
    if (function.match > MATCH_VAGUE || (function.match && survey->signature_count < MAX_GUESSED_SIGNATURES))
        add_signature(survey, head);
    return true;
}

bool declaration_read(struct survey *survey, struct expander *expander, const struct pieces *written,
                      uint32_t body)
{
    AUTO_PIECES expanded = {0};
    const struct pieces *run = &expanded;
    if (!expand(expander, written, &expanded)) {
        survey->incomplete = true;
        run = written;
    }
    for (size_t i = 0, start = 0; i < run->count; i++) {
        if (run->at[i].punct == '(') {
            i = closer_of(run->at, i, run->count);
        } else if (run->at[i].punct == ';') {
            start = i + 1;
        } else if (run->at[i].punct == '{') {
            size_t close = closer_of(run->at, i, run->count);
            struct head head = {expander->program, run->at, start, i, MIN(close + 1, run->count)};
            if (close == run->count)
                return read_function(survey, &head, body);
            read_function(survey, &head, 0);
            start = (i = close) + 1;
        }
    }
    return false;
}
