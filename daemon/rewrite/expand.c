#include "daemon/rewrite/expand.h"

enum {
    BASE_BUDGET = 2 << 20,
    BUDGET_PER_TOKEN = 4,
    MAX_STEPS = 1 << 20, /* of one declaration */
    MAX_NESTING = 64,
    MAX_PASTED_LENGTH = 256,
};

struct run {
    struct expander *expander;
    size_t steps;
};

/* What is still to be read, last first. Its count goes down as well as up, which PUSH does not allow for. */
struct stack {
    struct piece *at;
    size_t count, capacity;
};

struct argument {
    struct pieces written, expanded;
    bool is_expanded;
};

void pieces_clear(struct pieces *pieces)
{
    free(pieces->at);
    *pieces = (struct pieces){0};
}

void expander_init(struct expander *expander, struct program *program)
{
    *expander = (struct expander){program, NEW_ARRAY(uint32_t, program->symbols.count),
                                  NEW_ARRAY(bool, program->macro_count),
                                  BASE_BUDGET + BUDGET_PER_TOKEN * program->tok_count};
}

void expander_clear(struct expander *expander)
{
    free(expander->latest);
    free(expander->active);
}

struct piece piece_of(const struct program *program, uint32_t token)
{
    const struct tok *tok = &program->toks[token];
    return (struct piece){tok->symbol, token, token, tok->kind, tok->punct};
}

static bool spend(struct run *run, size_t steps)
{
    bool enough = run->steps > steps;
    run->steps = enough ? run->steps - steps : 0;
    return enough;
}

static void push(struct stack *stack, struct piece piece)
{
    if (stack->count == stack->capacity) {
        stack->capacity = 2 * stack->capacity + 16;
        stack->at = mem_must(reallocarray(stack->at, stack->capacity, sizeof *stack->at));
    }
    stack->at[stack->count++] = piece;
}

/* A TOKEN_END on the stack is where the expansion of the macro in its `origin` ends. */
static const struct piece *peek(struct run *run, struct stack *stack)
{
    while (stack->count && stack->at[stack->count - 1].kind == TOKEN_END)
        run->expander->active[stack->at[--stack->count].origin] = false;
    return stack->count ? &stack->at[stack->count - 1] : NULL;
}

/* The definition in force at the piece; where configs differ, the baseline's. */
static uint32_t definition_of(struct run *run, const struct piece *piece)
{
    const struct program *program = run->expander->program;
    const struct symbol *symbol = &program->symbols.all[piece->symbol];
    if (piece->kind != TOKEN_NAME || piece->blocked || !symbol->macro || symbol->tuned)
        return 0;
    bool in_baseline = program->branches[program_branch_at(program, piece->root)].baseline != BASELINE_SKIPS;
    for (uint32_t at = run->expander->latest[piece->symbol]; at && spend(run, 1);
         at = program->macros[at].previous) {
        const struct macro *macro = &program->macros[at];
        const struct branch *branch = &program->branches[macro->branch];
        if (macro->end < piece->root && branch->liveness != BRANCH_DEAD &&
            (branch->baseline != BASELINE_SKIPS || !in_baseline))
            return macro->undefines ? 0 : at;
    }
    return 0;
}

/* From the "(" on top of the stack. */
static bool read_arguments(struct run *run, struct stack *stack, const struct macro *macro,
                           struct argument *arguments)
{
    stack->count--;
    for (size_t depth = 0, index = 0; peek(run, stack) && spend(run, 1);) {
        struct piece piece = stack->at[--stack->count];
        if (piece.punct == ')' && !depth)
            return true;
        depth += piece.punct == '(';
        depth -= piece.punct == ')';
        if (piece.punct == ',' && !depth && !(macro->variadic && index + 1 >= macro->parameter_count))
            index++;
        else if (index < macro->parameter_count)
            PUSH(arguments[index].written.at, arguments[index].written.count) = piece;
    }
    return false;
}

static bool may_be_unknown_macro(const struct program *program, const struct piece *piece)
{
    const struct symbol *symbol = &program->symbols.all[piece->symbol];
    return piece->vague || symbol->tuned || (piece->kind == TOKEN_NAME && symbol->capitals && !piece->pasted);
}

static bool paste(struct run *run, struct piece *left, const struct piece *right)
{
    struct program *program = run->expander->program;
    const char *start = program->symbols.all[left->symbol].text,
               *end = program->symbols.all[right->symbol].text;
    size_t length = strnlen(start, MAX_PASTED_LENGTH) + strnlen(end, MAX_PASTED_LENGTH);
    if (!left->symbol || !right->symbol || length >= MAX_PASTED_LENGTH || !spend(run, length))
        return false;
    AUTO(free) char *text = str_format("%s%s", start, end);
    left->vague = may_be_unknown_macro(program, left) || may_be_unknown_macro(program, right);
    left->pasted = true;
    left->blocked = false;
    left->symbol = symbols_add(&program->symbols, text, length);
    return true;
}

static bool expand_nested(struct run *run, const struct pieces *in, struct pieces *out, size_t nesting);

static bool substitute(struct run *run, const struct macro *macro, struct argument *arguments,
                       struct pieces *out, size_t nesting)
{
    const struct program *program = run->expander->program;
    const struct tok *toks = program->toks;
    size_t operand = 0; /* where the left side of a ## starts in `out`; it may be empty */
    for (uint32_t at = macro->body; at < macro->end; at++) {
        if (!spend(run, 1))
            return false;
        if (toks[at].kind == TOKEN_PASTE)
            continue;
        bool joins = toks[at - 1].kind == TOKEN_PASTE;
        struct piece own = piece_of(program, at);
        const struct pieces *part = &(struct pieces){&own, 1};
        if (toks[at].punct == '#' && toks[at + 1].parameter) {
            own = (struct piece){.origin = at++, .kind = TOKEN_LITERAL};
        } else if (toks[at].parameter) {
            struct argument *argument = &arguments[toks[at].parameter - 1];
            bool raw = joins || toks[at + 1].kind == TOKEN_PASTE;
            if (!raw && !argument->is_expanded &&
                !expand_nested(run, &argument->written, &argument->expanded, nesting + 1))
                return false;
            argument->is_expanded |= !raw;
            part = raw ? &argument->written : &argument->expanded;
        }
        if (!spend(run, part->count))
            return false;
        operand = joins ? operand : out->count;
        size_t used = out->count > operand && part->count && paste(run, &out->at[out->count - 1], part->at);
        for (size_t i = used; i < part->count; i++)
            PUSH(out->at, out->count) = part->at[i];
    }
    return true;
}

static bool replace(struct run *run, struct stack *stack, uint32_t index, uint32_t root, size_t nesting)
{
    const struct macro *macro = &run->expander->program->macros[index];
    if (!spend(run, macro->parameter_count))
        return false;
    AUTO(free) struct argument *arguments = NEW_ARRAY(struct argument, macro->parameter_count);
    AUTO_PIECES body = {0};
    bool done = (!macro->takes_arguments || read_arguments(run, stack, macro, arguments)) &&
                substitute(run, macro, arguments, &body, nesting);
    for (size_t i = 0; i < macro->parameter_count; i++) {
        pieces_clear(&arguments[i].written);
        pieces_clear(&arguments[i].expanded);
    }
    run->expander->active[index] = true;
    push(stack, (struct piece){.kind = TOKEN_END, .origin = index});
    for (size_t i = body.count; i-- > 0;) {
        body.at[i].root = root;
        body.at[i].expanded = true;
        push(stack, body.at[i]);
    }
    return done;
}

static bool expand_nested(struct run *run, const struct pieces *in, struct pieces *out, size_t nesting)
{
    struct stack stack = {0};
    bool sound = nesting < MAX_NESTING && spend(run, in->count);
    for (size_t i = in->count; sound && i-- > 0;)
        push(&stack, in->at[i]);
    while (peek(run, &stack)) { /* to the end even after a failure, so that no macro stays active */
        struct piece piece = stack.at[--stack.count];
        uint32_t macro = sound ? definition_of(run, &piece) : 0;
        piece.blocked |= run->expander->active[macro];
        bool applies = macro && !piece.blocked;
        if (applies && run->expander->program->macros[macro].takes_arguments) {
            const struct piece *next = peek(run, &stack);
            applies = next && next->punct == '(';
        }
        if (applies)
            sound = replace(run, &stack, macro, piece.root, nesting);
        else
            PUSH(out->at, out->count) = piece;
    }
    free(stack.at);
    return sound && run->steps;
}

bool expand(struct expander *expander, const struct pieces *in, struct pieces *out)
{
    size_t allowed = MIN(expander->budget, MAX_STEPS + in->count);
    struct run run = {expander, allowed};
    bool done = expand_nested(&run, in, out, 0);
    expander->budget -= allowed - run.steps;
    return done;
}
