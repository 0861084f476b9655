#include "reader/transform/tiling.h"

#include <ctype.h>

static bool is_power_of_two(size_t number)
{
    return !(number & (number - 1));
}

static void tile_dimension(struct tiling *tiling, const struct restructuring *plan, size_t dim)
{
    const struct range *range = &tiling->original;
    bool is_used = dim < range->dims;
    tiling->size[dim] = tiling->by_groups ? range->global[dim] / range->local[dim] : range->global[dim];
    tiling->jam[dim] = is_used ? plan->jam[dim] : 1;
    tiling->lanes[dim] = is_used && !tiling->by_groups ? plan->group[dim] : 1;
    /* Across the work-items' own direction, neighbours share the most and nothing is gained by spacing them.
     */
    bool is_spaced = dim == tiling->order[0] || plan->stage;
    tiling->run[dim] =
        is_spaced && tiling->jam[dim] % plan->adjacent == 0 ? plan->adjacent : tiling->jam[dim];
    tiling->width[dim] = tiling->jam[dim] * tiling->lanes[dim];
    tiling->tiles[dim] = (tiling->size[dim] + tiling->width[dim] - 1) / tiling->width[dim];
    tiling->jammed |= (tiling->jam[dim] > 1) << dim;
    tiling->copies *= tiling->jam[dim];
    tiling->workers *= tiling->lanes[dim];
}

bool tiling_make(const struct kernel *kernel, const struct restructuring *plan, bool by_groups,
                 bool parts_first, struct tiling *out, struct error *err)
{
    const struct range *range = &kernel->range;
    if (plan->swap >= range->dims || (plan->stage && plan->split > 1) || !is_power_of_two(plan->split))
        return FAIL(err, ERR_BUILD, "the plan's swap or split does not suit the kernel");
    struct tiling tiling = {*range,
                            *range,
                            by_groups,
                            kernel->any_size,
                            {plan->swap, plan->swap == 0, 2 - (plan->swap == 2)},
                            .has_strips = plan->stage > 0,
                            .copies = 1,
                            .workers = 1,
                            .parts = plan->stage ? plan->fetchers : plan->split,
                            .parts_first = parts_first && plan->split > 1};
    double groups = 1;
    for (size_t dim = 0; dim < 3; dim++) {
        tile_dimension(&tiling, plan, dim);
        groups *= (double)tiling.tiles[dim];
        tiling.launch.offset[dim] = 0;
        tiling.launch.global[dim] = tiling.tiles[dim] * range->local[dim];
        if (range->offset[dim] + range->global[dim] + tiling.width[dim] * MAX(range->local[dim], 1) >
            INT32_MAX)
            return FAIL(err, ERR_BUILD, "the launch's ids are too large to restructure");
    }
    if (tiling.copies > MOST_COPIES || groups > INT32_MAX)
        return FAIL(err, ERR_BUILD, "the plan has more than %d copies, or too many groups", MOST_COPIES);
    tiling.items = tiling.workers * tiling.parts;
    if (!by_groups)
        tiling.launch =
            (struct range){1, {(size_t)groups * tiling.items, 1, 1}, .local = {tiling.items, 1, 1}};
    if (!by_groups && kernel->any_size)
        tiling.launch.dims = range->dims;
    *out = tiling;
    return true;
}

const char *size_text(struct tree *tree, bool any_size, size_t dim, size_t size)
{
    return any_size ? TEXT(tree, "hone_size_%c", tiling_letter(dim)) : TEXT(tree, "%zu", size);
}

const char *offset_text(struct tree *tree, bool any_size, size_t dim, size_t offset)
{
    return any_size && offset ? TEXT(tree, "hone_offset_%c", tiling_letter(dim)) : TEXT(tree, "%zu", offset);
}

static void add_parameter(struct tree *tree, const char *name, const char *value, json_t *args)
{
    struct function *function = tree->kernel;
    struct variable **parameters =
        ARENA_ARRAY(&tree->arena, struct variable *, function->parameter_count + 1);
    for (size_t i = 0; i < function->parameter_count; i++)
        parameters[i] = function->parameters[i];
    parameters[function->parameter_count++] = variable_new(tree, name, ctype_scalar(tree, SCALAR_INT));
    function->parameters = parameters;
    json_array_append_new(args, json_string(value));
}

void tiling_require_group(struct kernel *kernel, size_t dim)
{
    size_t group = kernel->range.local[dim];
    /* A kernel with reqd_work_group_size may be launched without one. */
    kernel_require(kernel, kernel->tree->required_local[0] ? "local_%c in [0, %zu]" : "local_%c == %zu",
                   tiling_letter(dim), group);
    kernel_require(kernel, "%s %% %zu == 0", kernel->sizes[dim], group);
}

/* Returns the size, in work-items or in groups. */
static const char *open_dimension(const struct tiling *tiling, struct kernel *kernel, size_t dim,
                                  json_t *args)
{
    struct tree *tree = kernel->tree;
    char letter = tiling_letter(dim);
    size_t group = tiling->by_groups ? tiling->original.local[dim] : 1;
    const char *size = kernel->sizes[dim], *end = size;
    if (tiling->original.offset[dim]) {
        add_parameter(tree, offset_text(tree, true, dim, 1), TEXT(tree, "offset_%c", letter), args);
        end = TEXT(tree, "offset_%c + %s", letter, size);
    } else {
        kernel_require(kernel, "offset_%c == 0", letter);
    }
    kernel_require(kernel, "0 < (%s) <= %zu", end, INT32_MAX - tiling->width[dim] * group);
    if (tiling->by_groups) {
        tiling_require_group(kernel, dim);
        size = TEXT(tree, "%s // %zu", size, group);
    }
    add_parameter(tree, size_text(tree, true, dim, 0), size, args);
    return size;
}

json_t *tiling_open_sizes(const struct tiling *tiling, struct kernel *kernel)
{
    json_t *global = json_array(), *args = json_array();
    const char *sizes[3] = {0};
    for (size_t dim = 0; dim < tiling->original.dims; dim++)
        sizes[dim] = open_dimension(tiling, kernel, dim, args);
    for (size_t i = 0; i < tiling->original.dims; i++) {
        size_t dim = tiling->by_groups ? i : tiling->order[i];
        json_array_append_new(global, json_sprintf("ceil_div(%s, %zu) * %zu", sizes[dim], tiling->width[dim],
                                                   tiling->launch.local[i]));
    }
    return JSON("{s:o, s:o}", "global", global, "args", args);
}

void tiling_define_loops(const struct tiling *tiling, struct buf *out)
{
    for (size_t dim = 0; dim < 3; dim++) {
        char letter = tiling_letter(dim);
        if (tiling->jam[dim] > 1)
            buf_printf(
                out,
                "#define HONE_EACH_%c _Pragma(\"unroll\") for (int hone_%c = 0; hone_%c < %zu; hone_%c++)\n",
                toupper(letter), letter, letter, tiling->jam[dim], letter);
    }
}

/* The remainders are by constants, and also tell the compiler how large each number can be. */
static void declare_digit(const char *name, char letter, const char *whole, size_t unit, size_t base,
                          size_t scale, struct buf *out)
{
    buf_printf(out, "const int hone_%s%.1s = ", name, (char[]){letter, '\0'});
    if (base == 1)
        buf_puts(out, "0");
    else
        buf_printf(out, unit > 1 ? "%s / %zu %% %zu" : "%s%.0zu %% %zu", whole, unit > 1 ? unit : 0, base);
    buf_printf(out, scale > 1 && base > 1 ? " * %zu;\n" : ";\n", scale);
}

/* NVIDIA serves a wide read of __local memory twice as fast if each work-item's neighbour, at a distance of
 * one or else of two, reads the same. So each four work-items form a square. With the most copies, reads are
 * too few to matter. */
static const char *declare_worker(const struct tiling *tiling, struct buf *out)
{
    size_t along = tiling->lanes[tiling->order[0]], across = tiling->lanes[tiling->order[1]];
    if (!tiling->has_strips || tiling->run[tiling->order[0]] < 4 || tiling->copies == MOST_COPIES ||
        along % 2 || across % 2)
        return "hone_me";
    buf_printf(
        out,
        "const uint hone_worker = hone_me / %zu * %zu + hone_me / 2 %% 2 * %zu + hone_me %% %zu / 4 * 2 + "
        "hone_me %% 2;\n",
        2 * along, 2 * along, along, 2 * along);
    return "hone_worker";
}

void tiling_declare(const struct tiling *tiling, struct buf *out)
{
    if (tiling->by_groups) {
        for (size_t dim = 0; dim < tiling->original.dims; dim++)
            buf_printf(out, "const int hone_tile_%c = get_group_id(%zu) * %zu;\n", tiling_letter(dim), dim,
                       tiling->jam[dim]);
        return;
    }
    buf_printf(out, "const uint hone_me = (uint)get_local_id(0) %% %zu%s;\n", tiling->items,
               tiling->any_size ? "" : ", hone_group = get_group_id(0)");
    if (tiling->parts > 1)
        declare_digit("part", '\0', "hone_me", tiling->parts_first ? 1 : tiling->workers, tiling->parts, 1,
                      out);
    const char *worker = declare_worker(tiling, out);
    size_t lane_unit = tiling->parts_first ? tiling->parts : 1, tile_unit = 1;
    for (size_t i = 0; i < 3; i++) {
        size_t dim = tiling->order[i];
        if (dim >= tiling->original.dims)
            continue;
        declare_digit("lane_", tiling_letter(dim), worker, lane_unit, tiling->lanes[dim], tiling->run[dim],
                      out);
        if (tiling->any_size)
            buf_printf(out, "const int hone_tile_%c = get_group_id(%zu) * %zu;\n", tiling_letter(dim), i,
                       tiling->width[dim]);
        else
            declare_digit("tile_", tiling_letter(dim), "hone_group", tile_unit, tiling->tiles[dim],
                          tiling->width[dim], out);
        lane_unit *= tiling->lanes[dim];
        tile_unit *= tiling->tiles[dim];
    }
}

static const char *keep(struct tree *tree, struct buf *text)
{
    return TEXT(tree, "%s", buf_text(text));
}

const char *tiling_each(const struct tiling *tiling, struct tree *tree, unsigned dims)
{
    AUTO_BUF text = {0};
    for (size_t dim = 3; dim--;)
        if (dims & tiling->jammed & 1 << dim)
            buf_printf(&text, "HONE_EACH_%c ", toupper(tiling_letter(dim)));
    return keep(tree, &text);
}

const char *tiling_indexes(const struct tiling *tiling, struct tree *tree, unsigned dims, bool as_sizes)
{
    AUTO_BUF text = {0};
    for (size_t dim = 3; dim--;) {
        if (!(dims & tiling->jammed & 1 << dim))
            continue;
        if (as_sizes)
            buf_printf(&text, "[%zu]", tiling->jam[dim]);
        else
            buf_printf(&text, "[hone_%c]", tiling_letter(dim));
    }
    return keep(tree, &text);
}

size_t tiling_count(const struct tiling *tiling, unsigned dims)
{
    size_t count = 1;
    for (size_t dim = 0; dim < 3; dim++)
        count *= dims & 1 << dim ? tiling->jam[dim] : 1;
    return count;
}

/* Among the copies along `among`, counting 0 along what is not in `dims`. */
static const char *copy_number(const struct tiling *tiling, struct tree *tree, unsigned dims, unsigned among)
{
    AUTO_BUF text = {0};
    for (size_t dim = 0, unit = 1; dim < 3; unit *= tiling_count(tiling, among & 1 << dim++))
        if (dims & tiling->jammed & 1 << dim)
            buf_printf(&text, unit > 1 ? "%shone_%c * %zu" : "%shone_%c", text.size ? " + " : "",
                       tiling_letter(dim), unit);
    return text.size ? TEXT(tree, strchr(text.data, ' ') ? "(%s)" : "%s", text.data) : "0";
}

const char *tiling_rank(const struct tiling *tiling, struct tree *tree, unsigned dims)
{
    return copy_number(tiling, tree, dims, dims);
}

const char *tiling_bits(const struct tiling *tiling, struct tree *tree, unsigned dims)
{
    unsigned long long bits = 0;
    for (size_t copy = 0; copy < tiling->copies; copy++) {
        bool is_first = true;
        for (size_t dim = 0, rest = copy; dim < 3; rest /= tiling->jam[dim++])
            is_first &= !(dims & 1 << dim) || rest % tiling->jam[dim] == 0;
        bits |= (unsigned long long)is_first << copy;
    }
    const char *suffix = tiling->copies > 32 ? "UL" : "U";
    if (!(dims & tiling->jammed))
        return TEXT(tree, "%#llx%s", bits, suffix);
    return TEXT(tree, "(%#llx%s << %s)", bits, suffix, copy_number(tiling, tree, dims, ALL_DIMS));
}

const char *tiling_place(const struct tiling *tiling, struct tree *tree, size_t dim)
{
    char letter = tiling_letter(dim);
    size_t run = tiling->run[dim], step = run * tiling->lanes[dim];
    if (tiling->by_groups)
        return tiling->jam[dim] > 1 ? TEXT(tree, "hone_%c", letter) : "0";
    if (tiling->jam[dim] == 1)
        return TEXT(tree, "hone_lane_%c", letter);
    if (run == tiling->jam[dim])
        return TEXT(tree, "hone_lane_%c + hone_%c", letter, letter);
    if (run == 1)
        return TEXT(tree, "hone_lane_%c + hone_%c * %zu", letter, letter, step);
    return TEXT(tree, "hone_lane_%c + hone_%c / %zu * %zu + hone_%c %% %zu", letter, letter, run, step,
                letter, run);
}

const char *tiling_id_at(const struct tiling *tiling, struct tree *tree, size_t dim, const char *place)
{
    size_t offset = tiling->by_groups ? 0 : tiling->original.offset[dim];
    return TEXT(tree, offset ? "((size_t)(hone_tile_%c + %s + %s))" : "((size_t)(hone_tile_%c + %s))",
                tiling_letter(dim), place, offset_text(tree, tiling->any_size, dim, offset));
}
