/* Leads a walk through the branches that may be live, and cuts file scope into declarations.
 *
 * Each branch of an #if starts from the state at the #if, and the text after #endif goes on from the branch
 * that the baseline takes. So brackets need not balance within a branch. */
#include "daemon/rewrite/survey.h"

#include "daemon/rewrite/declaration.h"
#include "daemon/rewrite/walk.h"

enum { MAX_DETOURS = 32, HEAD_BUDGET_PER_TOKEN = 2, BASE_HEAD_BUDGET = 1 << 20 };

struct state {
    struct position position;
    uint32_t body;    /* the node of the function's body that the walk is in; 0 at file scope */
    uint32_t head;    /* at file scope, the last token of the declaration so far */
    uint32_t detours; /* other ways to that point */
};

/* Another reading of a declaration: what comes before `endif` is replaced by the tokens that end
 * in `head`. */
struct detour {
    uint32_t endif, head;
    uint32_t rest, length;
};

/* An open #if. */
struct fork {
    struct state entry;
    struct outcome {
        struct state state;
        int rank;
    } * outcomes;
    size_t outcome_count;
    bool exhaustive;
};

struct surveyor {
    struct survey *survey;
    struct program *program;
    struct walker walker;
    struct expander expander;
    struct state state;
    uint32_t *before; /* for each token at file scope, the one before it in its declaration */
    size_t head_budget;
    uint32_t last_body;
    struct detour *detours; /* from 1 */
    size_t detour_count;
    struct fork *forks;
    size_t depth;
};

/* Declarations. */

static bool read_one_way(struct surveyor *surveyor, struct detour detour, uint32_t body)
{
    AUTO_PIECES run = {0};
    for (uint32_t at = surveyor->state.head;; at = surveyor->before[at]) {
        if (at < detour.endif) {
            at = detour.head;
            detour.endif = 0;
        }
        if (!at)
            break;
        if (!surveyor->head_budget) {
            surveyor->survey->incomplete = true;
            return 0;
        }
        surveyor->head_budget--;
        PUSH(run.at, run.count) = piece_of(surveyor->program, at);
    }
    for (size_t i = 0; i < run.count / 2; i++) {
        struct piece piece = run.at[i];
        run.at[i] = run.at[run.count - 1 - i];
        run.at[run.count - 1 - i] = piece;
    }
    return declaration_read(surveyor->survey, &surveyor->expander, &run, body);
}

static bool read_declaration(struct surveyor *surveyor, uint32_t body)
{
    struct state *state = &surveyor->state;
    bool is_function = read_one_way(surveyor, (struct detour){0}, body);
    for (uint32_t at = state->detours; at; at = surveyor->detours[at].rest)
        read_one_way(surveyor, surveyor->detours[at], body);
    state->head = state->detours = 0;
    return is_function;
}

static void take_code(struct surveyor *surveyor, uint32_t token)
{
    struct state *state = &surveyor->state;
    struct position *position = &state->position;
    struct graph *uses = &surveyor->survey->uses;
    const struct tok *tok = &surveyor->program->toks[token];

    /* Kernels do not nest: an unknown macro must have closed the last body. */
    if (state->body && word_is_kernel(tok->symbol) && tok[1].kind == TOKEN_NAME)
        *state = (struct state){0};
    if (state->body) {
        walk_token(&surveyor->walker, position, token);
        if (!walk_bracket(&surveyor->walker, position))
            *state = (struct state){0};
        return;
    }

    if (!position->frame && tok->kind == TOKEN_NAME) {
        position->owner = node_of_code(token);
        if (tok->symbol <= WORD_SWITCH) /* a statement: an unknown macro must have opened a brace */
            graph_link(uses, surveyor->last_body, position->owner);
    }
    surveyor->before[token] = state->head;
    state->head = token;
    bool outermost = !walk_bracket(&surveyor->walker, position);
    walk_token(&surveyor->walker, position, token);

    if (walk_in_block(&surveyor->walker, position)) {
        state->body = position->owner = node_of_code(token);
        if (read_declaration(surveyor, state->body))
            surveyor->last_body = state->body;
        else
            graph_link(uses, surveyor->last_body, state->body);
    } else if (outermost && tok->punct == ';') {
        read_declaration(surveyor, 0);
        *state = (struct state){0};
    }
}

/* Branches. */

static void leave_branch(struct surveyor *surveyor, const struct branch *branch)
{
    struct fork *fork = &surveyor->forks[surveyor->depth - 1];
    fork->exhaustive |= branch->liveness == BRANCH_SURE || branch->when == WHEN_ALWAYS;
    if (branch->liveness != BRANCH_DEAD)
        PUSH(fork->outcomes, fork->outcome_count) =
            (struct outcome){surveyor->state, 2 * (int)branch->baseline};
    surveyor->state = fork->entry;
}

static void merge(struct surveyor *surveyor, const struct state *other, uint32_t endif)
{
    struct state *state = &surveyor->state;
    state->position.hints =
        hints_merge(&surveyor->walker.hints, state->position.hints, other->position.hints);
    if (other->body && state->body && other->body != state->body)
        graph_link(&surveyor->survey->uses, other->body, state->body);
    if (other->body || state->body || other->head == state->head)
        return;
    uint32_t length = surveyor->detours[state->detours].length + 1;
    if (length > MAX_DETOURS)
        return;
    PUSH(surveyor->detours, surveyor->detour_count) =
        (struct detour){endif, other->head, state->detours, length};
    state->detours = surveyor->detour_count - 1;
}

static void join_branches(struct surveyor *surveyor, uint32_t endif)
{
    struct fork *fork = &surveyor->forks[--surveyor->depth];
    if (!fork->exhaustive) /* taking no branch ranks just above one that the baseline skips */
        PUSH(fork->outcomes, fork->outcome_count) = (struct outcome){fork->entry, 2 * BASELINE_SKIPS + 1};
    size_t best = 0;
    for (size_t i = 0; i < fork->outcome_count; i++)
        best = fork->outcomes[i].rank > fork->outcomes[best].rank ? i : best;
    if (fork->outcome_count)
        surveyor->state = fork->outcomes[best].state;
    for (size_t i = 0; i < fork->outcome_count; i++)
        if (i != best)
            merge(surveyor, &fork->outcomes[i].state, endif);
    free(fork->outcomes);
}

static void take_directive(struct surveyor *surveyor, const struct directive *directive)
{
    const struct program *program = surveyor->program;
    struct position *position = &surveyor->state.position;
    if (directive->kind == DO_IF) {
        surveyor->forks[surveyor->depth++] = (struct fork){.entry = surveyor->state};
    } else if (directive->kind == DO_ELSE || directive->kind == DO_ENDIF) {
        leave_branch(surveyor, &program->branches[directive[-1].branch]);
        if (directive->kind == DO_ENDIF)
            join_branches(surveyor, directive->hash);
    } else if (program->branches[directive->branch].liveness == BRANCH_DEAD) {
        return;
    } else if (directive->kind == DO_DEFINE) {
        surveyor->expander.latest[program->macros[directive->macro].symbol] = directive->macro;
    } else if (directive->kind == DO_PRAGMA) {
        position->after_loop_pragma |= program_says(program, directive->hash + 2, "clang");
        position->hints = hints_after_directive(&surveyor->walker.hints, position->hints, program, directive);
    } else if (directive->kind == DO_INCLUDE && !surveyor->survey->include &&
               program->toks[directive->hash + 2].punct != '<') {
        surveyor->survey->include = directive->hash;
    }
}

void survey_take(struct survey *survey, struct program *program)
{
    struct surveyor surveyor = {
        .survey = survey,
        .program = program,
        .before = NEW_ARRAY(uint32_t, program->tok_count),
        .head_budget = BASE_HEAD_BUDGET + HEAD_BUDGET_PER_TOKEN * program->tok_count,
        .forks = NEW_ARRAY(struct fork, program->branch_count),
    };
    PUSH(survey->sites, survey->site_count) = (struct site){0};
    PUSH(surveyor.detours, surveyor.detour_count) = (struct detour){0};
    walker_init(&surveyor.walker, program, survey);
    expander_init(&surveyor.expander, program);
    walk_macros(&surveyor.walker);

    bool live = true;
    for (uint32_t at = 1; program->toks[at].kind != TOKEN_END; at++) {
        if (program->toks[at].kind == TOKEN_DIRECTIVE) {
            const struct directive *directive = &program->directives[program->toks[at].directive];
            take_directive(&surveyor, directive);
            live = program->branches[directive->branch].liveness != BRANCH_DEAD;
            at = directive->end;
        } else if (live) {
            take_code(&surveyor, at);
        }
    }
    read_declaration(&surveyor, 0);

    while (surveyor.depth)
        free(surveyor.forks[--surveyor.depth].outcomes);
    free(surveyor.forks);
    free(surveyor.detours);
    free(surveyor.before);
    expander_clear(&surveyor.expander);
    walker_clear(&surveyor.walker);
}

void survey_clear(struct survey *survey)
{
    for (size_t i = 0; i < survey->site_count; i++)
        free(survey->sites[i].hints);
    for (size_t i = 0; i < survey->signature_count; i++) {
        pieces_clear(&survey->signatures[i].pieces);
        free(survey->signatures[i].unique);
    }
    free(survey->sites);
    free(survey->functions);
    free(survey->signatures);
    graph_clear(&survey->uses);
}
