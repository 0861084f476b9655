#include "daemon/rewrite/walk.h"

enum {
    MAX_NESTING = 64, /* of macros in macros */
    MAX_LEADING = 8,
    MAX_BRACES = 8, /* that one macro opens or closes */
};

enum frame_kind { FRAME_NONE, FRAME_BRACE, FRAME_PAREN, FRAME_DO, FRAME_IF, FRAME_LOOP };

struct frame {
    enum frame_kind kind;
    uint32_t parent;
    /* The innermost frame, this one included, of each kind or of a kind listed before it. */
    uint32_t nearest[FRAME_LOOP];
    uint32_t site; /* of the innermost loop */

    char outermost;    /* the first bracket that is still open, or 0 */
    bool in_arguments; /* of what may be a macro */
    bool quoted;       /* in arguments that a macro may turn into a string */

    /* FRAME_PAREN. */
    uint32_t opener, name;    /* tokens; `name` stands before the bracket, or is 0 */
    uint32_t hints, previous; /* as they were before the name */
    uint32_t unroll_words;
    uint32_t condition_of; /* a site */
    bool ends_do;
};

/* What using a macro does to the statement around it, by all its live definitions. */
struct summary {
    bool done;
    bool defined;
    bool has_code;      /* more than hints, pragmas and attributes */
    bool ends_in_hint;  /* it gives a hint to what follows */
    bool may_hide_hint; /* it ends in something unknown */
    bool makes_pragma;  /* from its arguments */
    bool holds_hint, says_unroll, quotes;
    int braces;                    /* opened less closed */
    uint32_t leading[MAX_LEADING]; /* the loops that it may start with */
    size_t leading_count;
};

/* One run through code or through one definition. */
struct walk {
    struct walker *walker;
    struct position *position;
    struct summary *summary; /* being made; NULL in code */
};

static const struct summary no_macro = {0};

void walker_init(struct walker *walker, struct program *program, struct survey *survey)
{
    *walker = (struct walker){.program = program, .survey = survey};
    PUSH(walker->frames, walker->frame_count) = (struct frame){0};
    walker->summaries = NEW_ARRAY(struct summary *, program->symbols.count);
}

void walker_clear(struct walker *walker)
{
    free(walker->hints.pool);
    free(walker->frames);
    free(walker->summaries);
}

/* Frames. A pointer to one lasts until the next push or summary. */

static struct frame *top(const struct walk *walk)
{
    return &walk->walker->frames[walk->position->frame];
}

static char bracket_of(enum frame_kind kind)
{
    return kind == FRAME_BRACE ? '{' : kind == FRAME_PAREN ? '(' : 0;
}

static struct frame *push(const struct walk *walk, enum frame_kind kind)
{
    struct walker *walker = walk->walker;
    const struct frame *outer = top(walk);
    struct frame frame = {kind, walk->position->frame, .site = outer->site,
                          .in_arguments = outer->in_arguments, .quoted = outer->quoted};
    frame.outermost = outer->outermost ? outer->outermost : bracket_of(kind);
    for (size_t i = 0; i < COUNT(frame.nearest); i++)
        frame.nearest[i] = kind <= i ? walker->frame_count : outer->nearest[i];
    walk->position->frame = walker->frame_count;
    PUSH(walker->frames, walker->frame_count) = frame;
    return top(walk);
}

static void unwind_to(const struct walk *walk, enum frame_kind kind)
{
    walk->position->frame = top(walk)->nearest[kind];
}

static void pop(const struct walk *walk)
{
    walk->position->frame = top(walk)->parent;
}

char walk_bracket(const struct walker *walker, const struct position *position)
{
    return bracket_of(walker->frames[walker->frames[position->frame].nearest[FRAME_PAREN]].kind);
}

bool walk_in_block(const struct walker *walker, const struct position *position)
{
    return walker->frames[position->frame].outermost == '{';
}

static void change_braces(const struct walk *walk, int count)
{
    for (int i = 0; i < count; i++)
        push(walk, FRAME_BRACE);
    for (int i = 0; i > count; i--) {
        unwind_to(walk, FRAME_BRACE);
        pop(walk);
        walk->position->ended = true;
    }
    if (walk->summary)
        walk->summary->braces += count;
}

/* The token after a statement tells how many of the statements around it end with it. */
static void finish_statement(const struct walk *walk, uint32_t next)
{
    walk->position->ended = false;
    unwind_to(walk, next == WORD_ELSE ? FRAME_IF : FRAME_DO);
    /* A `do` without its `while` was ended by a macro; but punctuation may follow a compound
     * literal's brace. */
    if (top(walk)->kind == FRAME_IF || (top(walk)->kind == FRAME_DO && next && next != WORD_WHILE))
        pop(walk);
}

/* Macros. */

static void step(const struct walk *walk, uint32_t token);

static void walk_definition(struct walker *walker, const struct macro *macro, struct summary *summary)
{
    struct position position = {.owner = node_of_symbol(macro->symbol)};
    struct walk walk = {walker, &position, summary};
    summary->braces = 0;
    for (uint32_t at = macro->body; at < macro->end; at++)
        step(&walk, at);
    summary->defined = true;
    summary->has_code |= position.previous != 0;
    summary->may_hide_hint |= position.hints == HINTS_HIDDEN;
    summary->ends_in_hint |= position.hints > HINTS_HIDDEN;
    summary->braces = MAX(-MAX_BRACES, MIN(summary->braces, MAX_BRACES));
}

/* Walks the macro's definitions the first time it is met, which is also how their loops are found. */
static const struct summary *summary_of(struct walker *walker, uint32_t token)
{
    struct program *program = walker->program;
    const struct tok *tok = &program->toks[token];
    if (tok->kind != TOKEN_NAME || tok->parameter || !program_symbol(program, token)->macro)
        return &no_macro;
    if (!walker->summaries[tok->symbol] && walker->nesting < MAX_NESTING) {
        struct summary *summary = walker->summaries[tok->symbol] =
            ARENA_ARRAY(&program->arena, struct summary, 1);
        walker->nesting++;
        for (uint32_t at = program_symbol(program, token)->macro; at; at = program->macros[at].previous) {
            const struct macro *macro = &program->macros[at];
            if (!macro->undefines && program->branches[macro->branch].liveness != BRANCH_DEAD)
                walk_definition(walker, macro, summary);
        }
        walker->nesting--;
        summary->done = true;
    }
    const struct summary *summary = walker->summaries[tok->symbol];
    return summary && summary->done ? summary : &no_macro;
}

/* A hint where a macro is used belongs to the loop that the macro starts with. */
static void begin_loop(const struct walk *walk, uint32_t index)
{
    struct site *site = &walk->walker->survey->sites[index];
    hints_give(&walk->walker->hints, walk->position->hints, site);

    const struct frame *frame = top(walk);
    char before = walk->walker->program->toks[walk->position->previous].punct;
    if (frame->quoted) {
        site->obstacle = "it is in an argument that a macro turns into a string";
    } else if (frame->kind == FRAME_PAREN && (before == '(' || before == ',')) {
        bool hinted = frame->hints;
        const struct summary *callee = summary_of(walk->walker, frame->name);
        if (hinted || !callee->defined || callee->holds_hint)
            site->obstacle = "it is an argument of a macro that may give it a hint";
    }

    struct summary *summary = walk->summary;
    if (!summary || walk->position->previous)
        return;
    if (summary->leading_count < MAX_LEADING)
        summary->leading[summary->leading_count++] = index;
    else
        site->obstacle = "it starts a macro that has too many definitions";
}

static void count_as_code(const struct walk *walk, uint32_t token, uint32_t hints)
{
    walk->position->after_loop_pragma = false;
    walk->position->previous = token;
    walk->position->hints = hints;
}

static void count_as_hint(const struct walk *walk, struct span span)
{
    walk->position->hints = hints_add(&walk->walker->hints, walk->position->hints, span);
}

/* After a name, or a name and its arguments, with the position as it was before them. */
static void finish_use(const struct walk *walk, struct span span, bool says_unroll)
{
    struct walker *walker = walk->walker;
    const struct tok *toks = walker->program->toks;
    uint32_t symbol = toks[span.first].symbol;
    const struct summary *used = summary_of(walker, span.first);
    bool called = span.last > span.first;
    bool makes_pragma = used->makes_pragma || symbol == WORD_PRAGMA;

    if (symbol == WORD_PRAGMA && span.last == span.first + 3 && toks[span.first + 2].kind == TOKEN_LITERAL) {
        walk->position->hints =
            hints_after_operator(&walker->hints, walk->position->hints, walker->program, span);
        walk->position->after_loop_pragma |=
            str_starts(walker->program->text + toks[span.first + 2].start, "\"clang loop");
        makes_pragma = false;
    } else if ((called && (symbol == WORD_PRAGMA || word_is_attribute(symbol))) ||
               (used->defined && !used->has_code && !used->may_hide_hint)) {
        if (used->ends_in_hint || (says_unroll && (makes_pragma || word_is_attribute(symbol))))
            count_as_hint(walk, span);
    } else {
        for (size_t i = 0; i < used->leading_count; i++)
            begin_loop(walk, used->leading[i]);
        bool clear = used->defined && !used->ends_in_hint && !used->may_hide_hint && !used->makes_pragma;
        count_as_code(walk, span.last, clear ? HINTS_NONE : HINTS_HIDDEN);
        change_braces(walk, used->braces);
    }
    if (walk->summary) {
        walk->summary->makes_pragma |= makes_pragma;
        walk->summary->holds_hint |= used->holds_hint || makes_pragma || walk->position->hints > HINTS_HIDDEN;
        walk->summary->quotes |= used->quotes && called;
    }
}

/* Tokens. */

static void add_site(const struct walk *walk, uint32_t token)
{
    struct survey *survey = walk->walker->survey;
    const struct tok *toks = walk->walker->program->toks;
    uint32_t previous = walk->position->previous, index = survey->site_count;
    bool after_label = previous > 2 && toks[previous].punct == ':' && toks[previous - 1].kind == TOKEN_NAME &&
                       toks[previous - 1].symbol != WORD_DEFAULT && toks[previous - 2].symbol != WORD_CASE;
    PUSH(survey->sites, survey->site_count) = (struct site){
        .token = token,
        .owner = walk->position->owner,
        .is_loop = toks[token].symbol != WORD_DO, /* until its condition is seen */
        .needs_pragma = after_label || walk->position->after_loop_pragma,
    };
    begin_loop(walk, index);
    push(walk, toks[token].symbol == WORD_DO ? FRAME_DO : FRAME_LOOP)->site = index;
}

static void take_keyword(const struct walk *walk, uint32_t token)
{
    const struct tok *toks = walk->walker->program->toks;
    uint32_t word = toks[token].symbol;
    const struct tok *next = &toks[token + 1], *previous = &toks[walk->position->previous];
    bool bracket = next->punct == '(';
    bool pasted = toks[token - 1].kind == TOKEN_PASTE || next->kind == TOKEN_PASTE;
    bool ends_do = word == WORD_WHILE && top(walk)->kind == FRAME_DO && previous->symbol != WORD_DO &&
                   previous->symbol != WORD_ELSE && previous->punct != ':';
    uint32_t site = top(walk)->site;

    if (ends_do) {
        pop(walk);
    } else if (word == WORD_IF) {
        push(walk, FRAME_IF);
    } else if (word_is_loop(word) && !pasted &&
               (bracket || word == WORD_DO ||
                (word == WORD_FOR && (walk->summary || !top(walk)->in_arguments)))) {
        add_site(walk, token);
        site = top(walk)->site;
    } else {
        site = 0;
    }
    if (bracket && word != WORD_DO && word != WORD_ELSE) {
        struct frame *frame = push(walk, FRAME_PAREN);
        frame->opener = token + 1;
        frame->previous = walk->position->previous;
        frame->condition_of = word == WORD_WHILE ? site : 0;
        frame->ends_do = ends_do;
    }
    count_as_code(walk, token, HINTS_NONE);
}

static void take_name(const struct walk *walk, uint32_t token)
{
    struct walker *walker = walk->walker;
    const struct tok *tok = &walker->program->toks[token];
    const struct summary *used = summary_of(walker, token);
    const struct symbol *symbol = program_symbol(walker->program, token);
    bool called = tok[1].punct == '(', says_unroll = symbol->says_unroll || used->says_unroll;

    /* A variable that shares a function's name does not use it, but a macro may call any name it is given. */
    if (!tok->parameter && (called || symbol->macro || walk->summary || top(walk)->in_arguments ||
                            tok[1].kind == TOKEN_DIRECTIVE))
        graph_link(&walker->survey->uses, walk->position->owner, node_of_symbol(tok->symbol));
    if (called) {
        struct frame *frame = push(walk, FRAME_PAREN);
        frame->opener = token + 1;
        frame->name = token;
        frame->hints = walk->position->hints;
        frame->previous = walk->position->previous;
        frame->unroll_words = walker->unroll_words;
        frame->in_arguments |= symbol->macro || symbol->capitals || tok->parameter;
        frame->quoted |= used->quotes;
    } else {
        finish_use(walk, (struct span){token, token}, says_unroll);
    }
    walker->unroll_words += says_unroll;
    if (walk->summary)
        walk->summary->says_unroll |= says_unroll;
}

static void finish_condition(const struct walk *walk, const struct frame *frame, uint32_t token)
{
    const struct program *program = walk->walker->program;
    struct site *site = &walk->walker->survey->sites[frame->condition_of];
    site->is_loop = token != frame->opener + 2 ||
                    !(program_says(program, token - 1, "0") || program_says(program, token - 1, "false"));

    /* With no body in sight, this may be the end of a `do` that a macro began, or that a macro will end. */
    const struct tok *next = &program->toks[token + 1], *before = &program->toks[frame->previous];
    bool bodiless = next->kind == TOKEN_DIRECTIVE_END || (next->punct && strchr(";,)", next->punct));
    bool follows_statement = (before->punct && strchr(";{:", before->punct)) || before->symbol == WORD_ELSE;
    if (!frame->ends_do && bodiless && !follows_statement)
        site->obstacle = "it may be the end of a do loop";
}

static void close_paren(const struct walk *walk, uint32_t token)
{
    struct frame frame = {0};
    if (walk_bracket(walk->walker, walk->position) == '(') {
        unwind_to(walk, FRAME_PAREN);
        frame = *top(walk);
        pop(walk);
    }
    if (frame.condition_of)
        finish_condition(walk, &frame, token);
    if (frame.name) {
        count_as_code(walk, frame.previous, frame.hints);
        finish_use(walk, (struct span){frame.name, token}, walk->walker->unroll_words != frame.unroll_words);
    } else {
        count_as_code(walk, token, HINTS_NONE);
    }
}

static void step(const struct walk *walk, uint32_t token)
{
    const struct tok *tok = &walk->walker->program->toks[token];
    if (walk->position->ended)
        finish_statement(walk, tok->symbol);

    if (tok->kind == TOKEN_NAME && tok->symbol <= WORD_SWITCH) {
        take_keyword(walk, token);
    } else if (tok->kind == TOKEN_NAME) {
        take_name(walk, token);
    } else if (tok->punct == ')') {
        close_paren(walk, token);
    } else {
        if (tok->punct == '(' && top(walk)->opener != token)
            push(walk, FRAME_PAREN)->opener = token;
        else if (tok->punct == '{' || tok->punct == '}')
            change_braces(walk, tok->punct == '{' ? 1 : -1);
        else if (tok->punct == '#' && walk->summary)
            walk->summary->quotes = true;
        walk->position->ended |= tok->punct == ';';
        count_as_code(walk, token, HINTS_NONE);
    }
}

void walk_token(struct walker *walker, struct position *position, uint32_t token)
{
    step(&(struct walk){walker, position}, token);
}

void walk_macros(struct walker *walker)
{
    const struct program *program = walker->program;
    for (size_t i = 1; i < program->directive_count; i++)
        if (program->directives[i].kind == DO_DEFINE)
            summary_of(walker, program->directives[i].hash + 2);
}
