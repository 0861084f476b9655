#include "reader/clang/items.h"

/* The words of one declaration or definition at program scope. */
struct chunk {
    size_t first, end;
    size_t function_name; /* the word that names the function which it defines, or 0 */
    bool is_needed, declares_kernel;
};

struct collector {
    struct converter *converter;
    struct chunk *chunks;
    size_t count;
    json_t *declarers; /* name to the chunks that declare it, until they are needed */
    size_t *pending, pending_count;
};

static bool is_authors(const struct converter *converter, CXCursor cursor)
{
    size_t offset;
    return unit_offset(converter->unit, clang_getCursorLocation(cursor), &offset) &&
           offset >= converter->expanded->words->token.start;
}

static void split(struct collector *collector, const struct cursors *top)
{
    const struct converter *converter = collector->converter;
    const struct expanded *expanded = converter->expanded;
    AUTO(free) size_t *names_by_end = NEW_ARRAY(size_t, expanded->count + 1);
    for (size_t i = 0; i < top->count; i++)
        if (clang_getCursorKind(top->list[i]) == CXCursor_FunctionDecl &&
            clang_isCursorDefinition(top->list[i]))
            names_by_end[end_word(converter, top->list[i])] = main_word(converter, top->list[i]);
    for (size_t first = 0, word = 0; word < expanded->count;) {
        bool ends = word_is(expanded, word, ";");
        word = word_after_bracket(expanded, word);
        if (ends || names_by_end[word]) {
            PUSH(collector->chunks, collector->count) = (struct chunk){first, word, names_by_end[word]};
            first = word;
        }
    }
}

static size_t chunk_at(const struct collector *collector, size_t word)
{
    size_t low = 0, high = collector->count - 1;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (collector->chunks[middle].end <= word)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static enum CXChildVisitResult note_declarer(CXCursor cursor, CXCursor parent, CXClientData argument)
{
    (void)parent;
    struct collector *collector = argument;
    enum CXCursorKind kind = clang_getCursorKind(cursor);
    if (!clang_isDeclaration(kind) || kind == CXCursor_FieldDecl || !is_authors(collector->converter, cursor))
        return CXChildVisit_Continue;
    size_t chunk = chunk_at(collector, main_word(collector->converter, cursor));
    AUTO(free) char *name = take_string(clang_getCursorSpelling(cursor));
    if (!json_object_get(collector->declarers, name))
        json_object_set_new_nocheck(collector->declarers, name, json_array());
    if (!collector->chunks[chunk].function_name)
        json_array_append_new(json_object_get(collector->declarers, name), json_integer((json_int_t)chunk));
    collector->chunks[chunk].declares_kernel |=
        kind == CXCursor_FunctionDecl && str_eq(name, collector->converter->tree->kernel->name);
    bool may_hold_more =
        kind == CXCursor_StructDecl || kind == CXCursor_UnionDecl || kind == CXCursor_EnumDecl;
    return may_hold_more ? CXChildVisit_Recurse : CXChildVisit_Continue;
}

static void need(struct collector *collector, size_t chunk)
{
    if (!collector->chunks[chunk].is_needed)
        PUSH(collector->pending, collector->pending_count) = chunk;
    collector->chunks[chunk].is_needed = true;
}

static void need_what_it_names(struct collector *collector, struct chunk chunk)
{
    const struct expanded *expanded = collector->converter->expanded;
    AUTO_BUF spelling = {0};
    for (const struct word *word = expanded->words + chunk.first; word < expanded->words + chunk.end;
         word++) {
        if (word->token.kind != TOKEN_NAME)
            continue;
        const char *name = token_spell(expanded->text, word->token, &spelling);
        const json_t *declarers = json_object_get(collector->declarers, name);
        for (size_t i = 0; i < json_array_size(declarers); i++)
            need(collector, json_integer_value(json_array_get(declarers, i)));
        json_object_del(collector->declarers, name);
    }
}

static void add_text(struct tree *tree, const char *text)
{
    if (text)
        PUSH(tree->items, tree->item_count) = (struct item){text};
}

static void add_chunk(struct converter *converter, struct chunk chunk)
{
    struct tree *tree = converter->tree;
    const struct word *words = converter->expanded->words;
    /* Within a function, statements have the pragmas. */
    size_t outside = chunk.function_name ? chunk.function_name + 1 : chunk.end;
    for (size_t word = chunk.first; word < outside; word++)
        add_text(tree, words[word].pragmas);
    if (!chunk.is_needed)
        return;
    if (!chunk.function_name) {
        PUSH(tree->items, tree->item_count) = (struct item){keep_words(converter, chunk.first, chunk.end),
                                                            .declares_kernel = chunk.declares_kernel};
        return;
    }
    struct function *function = converter->declared[chunk.function_name];
    function->head = keep_words(converter, chunk.first, chunk.function_name + 1);
    function->id = tree->function_count;
    PUSH(tree->functions, tree->function_count) = function;
    PUSH(tree->items, tree->item_count) = (struct item){.function = function};
}

void items_collect(struct converter *converter, const struct cursors *top)
{
    AUTO_JSON *declarers = json_object();
    struct collector collector = {converter, .declarers = declarers};
    split(&collector, top);
    clang_visitChildren(clang_getTranslationUnitCursor(converter->unit->parsed), note_declarer, &collector);
    for (size_t i = 0; i < collector.count; i++)
        if (collector.chunks[i].function_name && converter->declared[collector.chunks[i].function_name])
            need(&collector, i);
    for (size_t i = 0; i < collector.pending_count; i++)
        need_what_it_names(&collector, collector.chunks[collector.pending[i]]);
    for (size_t i = 0; i < collector.count; i++)
        add_chunk(converter, collector.chunks[i]);
    free(collector.chunks);
    free(collector.pending);
}
