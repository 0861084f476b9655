#include "reader/transform/stage.h"

#include "reader/transform/estimate.h"
#include "reader/transform/operands.h"
#include "reader/tree/print.h"

enum { FEWEST_TURNS = 8, MOST_LOOPS = 4, MOST_UNROLLED = 1024 };

struct marker {
    struct closing closing;
    const struct kernel *kernel;
    unsigned flat;
    struct stageable *found;
    struct error *err;
};

static void add_bytes(struct stageable *found, const struct operands *operands)
{
    found->loops++;
    for (const struct operand *operand = operands->list; operand < operands->list + operands->count;
         operand++)
        found->bytes[operand->dim + 1] += operand->node->type->size;
}

/* A loop over the coordinates of a point would take the strips from the long loop around it. */
static bool is_short(const struct kernel *kernel, const struct counted *loop)
{
    double turns = (estimate(kernel, loop->limit) - estimate(kernel, loop->first)) / (double)loop->step;
    return turns > 0 && turns < FEWEST_TURNS;
}

static void mark_loop(struct marker marker, struct node *loop);

static void mark_within(struct marker marker, struct node *node)
{
    if (node && holds_loop(node) && node->kind != NODE_BLOCK && node->kind != NODE_IF) {
        mark_loop(marker, node);
        return;
    }
    if (!node || node->type || (node->kind == NODE_IF && node_has_effects(node->kids[0])))
        return;
    for (size_t i = 0; i < node->count; i++)
        mark_within(marker, node->kids[i]);
}

static void mark_loop(struct marker marker, struct node *loop)
{
    struct counted counted;
    if (!loop_is_common(&marker.closing, loop, &counted)) {
        error_set(marker.err, ERR_BUILD, "%s:%u: %s", loop->place.file, loop->place.line,
                  loop_counted(marker.closing.uses, loop, &counted)
                      ? "the loop's bounds differ between work-items, or come from data"
                      : "the loop's turns cannot be counted beforehand");
        return;
    }
    marker.closing.loops = &(struct common_loop){counted.counter, marker.closing.loops};
    if (!marker.kernel->is_for_cpu)
        mark_within(marker, loop->kids[3]);
    if (holds_together(loop) || marker.found->loops == MOST_LOOPS)
        return;
    if (is_short(marker.kernel, &counted)) {
        error_set(marker.err, ERR_BUILD, "%s:%u: the loop has too few turns", loop->place.file,
                  loop->place.line);
        return;
    }
    struct uses early = uses_up_to(marker.closing.uses, marker.closing.tree, loop);
    marker.closing.uses = &early;
    struct operands operands;
    operands_find(&marker.closing, loop->kids[3], marker.flat, &operands);
    if (operands.count) {
        loop->mark |= MARK_TOGETHER;
        add_bytes(marker.found, &operands);
    } else if (marker.kernel->is_for_cpu && holds_loop(loop->kids[3])) {
        error_set(marker.err, ERR_BUILD, "%s:%u: " NOT_NESTED_ON_CPU, loop->place.file, loop->place.line);
    } else {
        error_set(marker.err, ERR_BUILD,
                  "%s:%u: no turn is sure to load from a read-only buffer, at a place that follows from the "
                  "turn and "
                  "from one id",
                  loop->place.file, loop->place.line);
    }
}

bool stage_mark(const struct kernel *kernel, const struct uses *uses, const struct ids *ids, unsigned flat,
                struct stageable *out, struct error *err)
{
    struct tree *tree = kernel->tree;
    *out = (struct stageable){0};
    error_set(err, ERR_BUILD, "%s:%u: the kernel has no loop", tree->kernel->place.file,
              tree->kernel->place.line);
    mark_within((struct marker){{tree, uses, ids}, kernel, flat, out, err}, tree->kernel->body);
    return out->loops;
}

/* One operand's part of a strip: `width` places by the strip's turns, of which each work-item fetches
 * `slots`. */
struct strip {
    const struct operand *operand;
    const char *name;
    size_t width, padded, slots;
    size_t run; /* so many slots in a row lie side by side in memory, for one wide load */
    const char *element, *turn, *place, *is_element; /* in terms of hone_slot */
};

struct stager {
    struct jammer *jammer;
    struct context context;
    struct counted loop;
    const struct ctype *turn_type;
    size_t serial, turns; /* in a strip */
    bool is_doubled;      /* strips take two buffers in turn, which saves a barrier */
    struct strip strips[MOST_OPERANDS];
    size_t count;
};

#define EACH_SLOT "_Pragma(\"unroll\") for (int hone_slot = 0; hone_slot < %zu; hone_slot++)"

/* Of a scaled load, only the load is made ahead: using its value would wait for it. */
static size_t load_within(const struct node *operand)
{
    return !node_loads(operand->kids[0]);
}

static const struct node *load_of(const struct operand *operand)
{
    const struct node *closed = operand->closed;
    return closed->kind == NODE_BINARY ? closed->kids[load_within(closed)] : closed;
}

/* Loads that the compiler leaves apart would be slower than if neighbouring work-items made them. */
static size_t run_of(const struct stager *stager, const struct operand *operand, size_t elements,
                     size_t minor)
{
    const struct jammer *jammer = stager->jammer;
    size_t run = jammer->plan->adjacent, items = jammer->tiling->items;
    const struct variable *along = operand->along_turns ? stager->loop.counter : jammer->ids.of[operand->dim];
    bool fits = run * operand->node->type->size <= ALIGNED_BYTES && minor % run == 0 &&
                elements % (run * items) == 0 && items % (minor / run) == 0;
    return fits && could_load_together(jammer->kernel, load_of(operand), along, run) ? run : 1;
}

static struct strip plan_strip(const struct stager *stager, const struct operand *operand)
{
    struct jammer *jammer = stager->jammer;
    const struct tiling *tiling = jammer->tiling;
    struct tree *tree = jammer->tree;
    struct strip strip = {operand, TEXT(tree, "hone_strip_%zu", ++jammer->serial), 1, 1};
    if (operand->dim != NO_DIM) {
        /* Fetchers that run along the turns write down a column. Padding moves its rows to other banks, and
         * keeps a run of copies aligned for one wide read. */
        strip.width = tiling->width[operand->dim];
        strip.padded = strip.width + (operand->along_turns ? MIN(tiling->run[operand->dim], 4) : 0);
    }
    size_t elements = strip.width * stager->turns, minor = operand->along_turns ? stager->turns : strip.width;
    strip.slots = (elements + tiling->items - 1) / tiling->items;
    strip.element = TEXT(tree, "(hone_slot * %zu + hone_me)", tiling->items);
    const char *low = TEXT(tree, "%s %% %zu", strip.element, minor),
               *high = TEXT(tree, "%s / %zu", strip.element, minor);
    strip.run = run_of(stager, operand, elements, minor);
    if (strip.run > 1) {
        low = TEXT(tree, "hone_me %% %zu * %zu + hone_slot %% %zu", minor / strip.run, strip.run, strip.run);
        high = TEXT(tree, "hone_me / %zu + hone_slot / %zu * %zu", minor / strip.run, strip.run,
                    tiling->items / (minor / strip.run));
    } else if (tiling->items % minor == 0) {
        low = TEXT(tree, "hone_me %% %zu", minor);
        high = TEXT(tree, "hone_me / %zu + hone_slot * %zu", minor, tiling->items / minor);
    }
    strip.turn = TEXT(tree, "(%s)", operand->along_turns ? low : high);
    strip.place = TEXT(tree, "(int)(%s)", operand->along_turns ? high : low);
    strip.is_element = elements % tiling->items ? TEXT(tree, "%s < %zu", strip.element, elements) : NULL;
    return strip;
}

static void declare_strips(struct stager *stager)
{
    struct jammer *jammer = stager->jammer;
    size_t bytes = 0;
    for (const struct strip *strip = stager->strips; strip < stager->strips + stager->count; strip++)
        bytes += stager->turns * strip->padded * strip->operand->node->type->size;
    stager->is_doubled = jammer->local_bytes + 2 * bytes <= jammer->most_local_bytes * 3 / 4;
    jammer->local_bytes += stager->is_doubled ? 2 * bytes : bytes;
    for (const struct strip *strip = stager->strips; strip < stager->strips + stager->count; strip++) {
        const struct ctype *type = strip->operand->node->type;
        print_line_start(1, &jammer->locals);
        buf_printf(&jammer->locals, "__local %s %s%s[%zu][%zu] __attribute__((aligned(%zu)));",
                   ctype_number_name(type).text, strip->name, stager->is_doubled ? "[2]" : "", stager->turns,
                   strip->padded, MAX(type->size, 16));
    }
}

/* The group learns which places of its tile have a copy that runs: [0] for any, then those along each
 * dimension. */
static void find_wanted(struct stager *stager, size_t starts[3])
{
    struct jammer *jammer = stager->jammer;
    const struct tiling *tiling = jammer->tiling;
    const char *mask = stager->context.mask;
    size_t count = 1;
    for (const struct strip *strip = stager->strips; strip < stager->strips + stager->count; strip++) {
        if (strip->operand->dim != NO_DIM && !starts[strip->operand->dim]) {
            starts[strip->operand->dim] = count;
            count += strip->width;
        }
    }
    print_line_start(1, &jammer->locals);
    buf_printf(&jammer->locals, "__local int hone_runs_%zu[%zu];", stager->serial, count);
    jammer->local_bytes += count * sizeof(int32_t);
    jam_line(jammer, "for (int hone_n = hone_me; hone_n < %zu; hone_n += %zu) hone_runs_%zu[hone_n] = 0;",
             count, tiling->items, stager->serial);
    jam_line(jammer, BARRIER);
    jam_line(jammer, "if (%s) hone_runs_%zu[0] = 1;", mask, stager->serial);
    for (size_t dim = 0; dim < 3; dim++)
        if (starts[dim])
            jam_line(jammer, "%sif (%s & %s) hone_runs_%zu[%zu + %s] = 1;",
                     tiling_each(tiling, jammer->tree, 1 << dim), mask,
                     tiling_bits(tiling, jammer->tree, 1 << dim), stager->serial, starts[dim],
                     tiling_place(tiling, jammer->tree, dim));
    jam_line(jammer, BARRIER);
}

static void declare_slots(struct stager *stager, const struct strip *strip, const size_t starts[3])
{
    struct jammer *jammer = stager->jammer;
    struct tree *tree = jammer->tree;
    int dim = strip->operand->dim;
    const char *wanted = strip->is_element ? strip->is_element : "1";
    if (stager->context.mask) {
        const char *runs =
            dim == NO_DIM ? TEXT(tree, "hone_runs_%zu[0]", stager->serial)
                          : TEXT(tree, "hone_runs_%zu[%zu + %s]", stager->serial, starts[dim], strip->place);
        wanted = strip->is_element ? TEXT(tree, "%s && %s", wanted, runs) : runs;
    }
    jam_line(jammer, "%s = {0};",
             jam_declaration(jammer, ctype_of_value(tree, strip->operand->node->type),
                             TEXT(tree, "%s_next[%zu]", strip->name, strip->slots)));
    jam_line(jammer, "%s %s_wanted = 0;", strip->slots > 32 ? "ulong" : "uint", strip->name);
    jam_line(jammer, EACH_SLOT " if (%s) %s_wanted |= 1%s << hone_slot;", strip->slots, wanted, strip->name,
             strip->slots > 32 ? "UL" : "U");
}

static void substitute(struct node **at, const struct node *from, struct node *to)
{
    if (node_equal(*at, from)) {
        *at = to;
        return;
    }
    bool holds_place = *at && (*at)->kind == NODE_UNARY && str_eq((*at)->text, "&");
    for (size_t i = 0; *at && !holds_place && i < (*at)->count; i++)
        substitute(&(*at)->kids[i], from, to);
}

static struct node *counter_at(const struct stager *stager, const char *turn)
{
    struct tree *tree = stager->jammer->tree;
    return counted_at(tree, &stager->loop, node_verbatim(tree, stager->turn_type, turn));
}

static const char *load_text(const struct stager *stager, const struct strip *strip, const char *start)
{
    struct jammer *jammer = stager->jammer;
    struct tree *tree = jammer->tree;
    struct node *value = node_copy(tree, load_of(strip->operand), NULL);
    substitute(&value, node_variable(tree, stager->loop.counter),
               counter_at(stager, TEXT(tree, *start ? "(%s + %s)" : "%s%s", start, strip->turn)));
    for (size_t dim = 0; dim < jammer->tiling->original.dims; dim++) {
        struct node *id = node_variable(tree, jammer->ids.of[dim]);
        const char *place = (int)dim == strip->operand->dim ? strip->place : "0";
        substitute(&value, id, node_verbatim(tree, id->type, tiling_id_at(jammer->tiling, tree, dim, place)));
    }
    return jam_text(jammer, value);
}

/* A compiler joins only loads that stand under one condition. */
static void fetch_runs(const struct stager *stager, const struct strip *strip, const char *start)
{
    struct jammer *jammer = stager->jammer;
    const char *each =
        TEXT(jammer->tree,
             "_Pragma(\"unroll\") for (int hone_slot = hone_run; hone_slot < hone_run + %zu; hone_slot++)",
             strip->run);
    const char *load =
        TEXT(jammer->tree, "%s_next[hone_slot] = %s;", strip->name, load_text(stager, strip, start));
    unsigned all = (1U << strip->run) - 1;
    jam_line(jammer, "_Pragma(\"unroll\") for (int hone_run = 0; hone_run < %zu; hone_run += %zu) {",
             strip->slots, strip->run);
    jam_line(jammer, "if ((%s_wanted >> hone_run & %u) == %u) {", strip->name, all, all);
    jam_line(jammer, "%s", each);
    jam_line(jammer, "    %s", load);
    /* The turns of one place are wanted alike. */
    if (!strip->operand->along_turns) {
        jam_line(jammer, "} else if (%s_wanted >> hone_run & %u) {", strip->name, all);
        jam_line(jammer, "%s", each);
        jam_line(jammer, "    if (%s_wanted >> hone_slot & 1) %s", strip->name, load);
    }
    jam_line(jammer, "}");
    jam_line(jammer, "}");
}

/* `start` is the strip's first turn, and `left` how many the loop has from there; NULL if that is enough. */
static void fetch(const struct stager *stager, const char *start, const char *left)
{
    struct jammer *jammer = stager->jammer;
    for (const struct strip *strip = stager->strips; strip < stager->strips + stager->count; strip++) {
        if (!left && stager->context.mask && strip->run > 1) {
            fetch_runs(stager, strip, start);
            continue;
        }
        jam_line(jammer, EACH_SLOT, strip->slots);
        if (left)
            jam_line(jammer, "    if ((%s_wanted >> hone_slot & 1) && %s < %s)", strip->name, strip->turn,
                     left);
        else if (strip->is_element || stager->context.mask)
            jam_line(jammer, "    if (%s_wanted >> hone_slot & 1)", strip->name);
        jam_line(jammer, "        %s_next[hone_slot] = %s;", strip->name, load_text(stager, strip, start));
    }
}

static const char *fetched_text(const struct stager *stager, const struct strip *strip)
{
    struct tree *tree = stager->jammer->tree;
    const struct node *closed = strip->operand->closed;
    struct node *fetched = node_verbatim(tree, closed->type, TEXT(tree, "%s_next[hone_slot]", strip->name));
    if (closed->kind != NODE_BINARY)
        return fetched->text;
    struct node *scaled = node_copy(tree, closed, NULL);
    scaled->kids[load_within(closed)] = fetched;
    return jam_text(stager->jammer, scaled);
}

static const char *buffer_of_strip(const struct stager *stager, const struct strip *strip)
{
    return TEXT(stager->jammer->tree, stager->is_doubled ? "%s[hone_strip & 1]" : "%s", strip->name);
}

static void put_in_strips(const struct stager *stager)
{
    struct jammer *jammer = stager->jammer;
    if (!stager->is_doubled)
        jam_line(jammer, BARRIER);
    for (const struct strip *strip = stager->strips; strip < stager->strips + stager->count; strip++) {
        jam_line(jammer, EACH_SLOT, strip->slots);
        jam_line(jammer, "    %s%s[%s][%s] = %s;",
                 strip->is_element ? TEXT(jammer->tree, "if (%s) ", strip->is_element) : "",
                 buffer_of_strip(stager, strip), strip->turn, strip->place, fetched_text(stager, strip));
    }
    jam_line(jammer, BARRIER);
}

static struct node *body_on_strips(const struct stager *stager, const struct node *body)
{
    struct jammer *jammer = stager->jammer;
    struct tree *tree = jammer->tree;
    struct node *copy = node_copy(tree, body, NULL);
    /* A scaled load goes before the load within it. */
    for (int pass = 0; pass < 2; pass++) {
        for (const struct strip *strip = stager->strips; strip < stager->strips + stager->count; strip++) {
            const struct operand *operand = strip->operand;
            if ((operand->node->kind == NODE_BINARY) == pass)
                continue;
            const char *place =
                operand->dim == NO_DIM ? "0" : tiling_place(jammer->tiling, tree, operand->dim);
            substitute(&copy, operand->node,
                       jam_value(jammer, operand->node->type,
                                 TEXT(tree, "%s[hone_turn][%s]", buffer_of_strip(stager, strip), place),
                                 operand->dim == NO_DIM ? 0 : 1 << operand->dim));
        }
    }
    struct node *counter =
        node_declare(tree, stager->loop.counter, counter_at(stager, "(hone_done + hone_turn)"));
    node_splice(tree, copy, 0, 0, 1, &counter);
    return copy;
}

static void run_strip(const struct stager *stager, const struct node *loop)
{
    struct jammer *jammer = stager->jammer;
    struct context context = stager->context;
    context.is_together = context.may_branch = false;
    context.in_loop = true;
    const struct node *body = body_on_strips(stager, loop->kids[3]);
    /* A branch would keep the compiler from mixing the fetches with the work. */
    bool idle_ones_skip =
        context.mask && (jammer->tiling->parts > 1 || !jam_is_harmless(jammer, body, context));
    const char *runs = idle_ones_skip ? TEXT(jammer->tree, "%s && ", context.mask) : "";
    if (jammer->tiling->copies == 1)
        context.mask = NULL;
    size_t factor =
        holds_loop(body) ? 1 : MOST_UNROLLED / jammer->tiling->copies / MAX(loop->kids[3]->count, 1);
    jam_line(jammer, "if (%shone_left >= %zu) {", runs, stager->turns);
    jam_line(jammer, "#pragma unroll %zu",
             MIN(stager->turns, (size_t)1 << (63 - __builtin_clzll(factor | 1))));
    jam_line(jammer, "for (int hone_turn = 0; hone_turn < %zu; hone_turn++) {", stager->turns);
    jam_block(jammer, body, context);
    jam_line(jammer, "}");
    jam_line(jammer, idle_ones_skip ? "} else if (%s) {" : "} else {", stager->context.mask);
    jam_line(jammer, "#pragma unroll %d", jammer->tiling->copies > 4 ? 1 : 8);
    jam_line(jammer, "for (int hone_turn = 0; hone_turn < (int)hone_left; hone_turn++) {");
    jam_block(jammer, body, context);
    jam_line(jammer, "}");
    jam_line(jammer, "}");
}

static void run_strips(const struct stager *stager, const struct node *loop)
{
    struct jammer *jammer = stager->jammer;
    struct tree *tree = jammer->tree;
    const char *type = stager->turn_type->name;
    size_t turns = stager->turns;
    const char *strips = TEXT(tree, "hone_turns / %zu + (hone_turns %% %zu != 0)", turns, turns);
    /* An idle group skips the loop. On a CPU it stays for one strip: a loop of only one would otherwise
     * become a barrier under a condition, which PoCL compiles wrongly. */
    if (stager->context.mask)
        strips = TEXT(tree, "hone_runs_%zu[0] ? %s : %s", stager->serial, strips,
                      jammer->kernel->is_for_cpu ? "hone_turns != 0" : "0");
    jam_line(jammer, "const %s hone_turns = %s;", type, jam_text(jammer, counted_turns(tree, &stager->loop)));
    jam_line(jammer, "const %s hone_strips = %s;", type, strips);
    fetch(stager, "", "hone_turns");
    jam_line(jammer, "#pragma unroll 1");
    jam_line(jammer, "for (%s hone_strip = 0; hone_strip < hone_strips; hone_strip++) {", type);
    jam_line(jammer, "const %s hone_done = hone_strip * %zu, hone_left = hone_turns - hone_done;", type,
             turns);
    put_in_strips(stager);
    const char *next = TEXT(tree, "hone_done + %zu", turns);
    jam_line(jammer, "if (hone_left >= %zu) {", 2 * turns);
    fetch(stager, next, NULL);
    jam_line(jammer, "} else if (hone_left > %zu) {", turns);
    fetch(stager, next, TEXT(tree, "hone_left - %zu", turns));
    jam_line(jammer, "}");
    run_strip(stager, loop);
    jam_line(jammer, "}");
}

void stage_print(struct jammer *jammer, const struct node *loop, struct context context)
{
    struct stager stager = {jammer, context, .serial = ++jammer->serial, .turns = jammer->plan->stage};
    struct closing closing = {jammer->tree, jammer->uses, &jammer->ids, context.loops};
    loop_is_common(&closing, loop, &stager.loop);
    stager.turn_type = counted_turns(jammer->tree, &stager.loop)->type;
    closing.loops = &(struct common_loop){stager.loop.counter, context.loops};
    struct uses early = uses_up_to(jammer->uses, jammer->tree, loop);
    closing.uses = &early;
    struct operands operands;
    operands_find(&closing, loop->kids[3], tiling_flat(jammer->tiling), &operands);
    for (; stager.count < operands.count; stager.count++) {
        stager.strips[stager.count] = plan_strip(&stager, &operands.list[stager.count]);
        jammer->most_slots = MAX(jammer->most_slots, stager.strips[stager.count].slots);
    }
    declare_strips(&stager);

    jam_line(jammer, "{");
    /* Others may still be at the last strip of the time before. */
    if (context.in_loop)
        jam_line(jammer, BARRIER);
    size_t starts[3] = {0};
    if (context.mask)
        find_wanted(&stager, starts);
    for (size_t i = 0; i < stager.count; i++)
        declare_slots(&stager, &stager.strips[i], starts);
    run_strips(&stager, loop);
    bool is_written_later = false;
    closing.uses = jammer->uses;
    for (size_t i = 0; i < operands.count; i++)
        is_written_later |= !closed_form(&closing, operands.list[i].node);
    if (is_written_later)
        jam_line(jammer, GLOBAL_BARRIER);
    jam_line(jammer, "}");
}
