#include "reader/clang/convert.h"

struct qualifiers {
    enum space space;
    bool is_const, is_volatile, is_restrict;
};

static struct qualifiers qualifiers_of(CXType type)
{
    static const enum space spaces[] = {SPACE_NONE, SPACE_GLOBAL, SPACE_LOCAL, SPACE_CONSTANT, SPACE_PRIVATE};
    type = clang_getCanonicalType(type);
    unsigned space = type.kind == CXType_Invalid ? 0 : clang_getAddressSpace(type);
    return (struct qualifiers){space < COUNT(spaces) ? spaces[space] : SPACE_NONE,
                               clang_isConstQualifiedType(type), clang_isVolatileQualifiedType(type),
                               clang_isRestrictQualifiedType(type)};
}

/* Those that a typedef does not already have. */
static const char *spell_qualifiers(struct converter *converter, struct qualifiers all,
                                    struct qualifiers implied, bool is_pointee)
{
    static const char *const spaces[] = {"", "__private ", "__global ", "__local ", "__constant "};
    bool is_default = all.space == SPACE_PRIVATE && !(is_pointee && converter->has_generic);
    return arena_own(&converter->tree->arena,
                     str_format("%s%s%s%s", is_default || all.space == implied.space ? "" : spaces[all.space],
                                all.is_const && !implied.is_const ? "const " : "",
                                all.is_volatile && !implied.is_volatile ? "volatile " : "",
                                all.is_restrict && !implied.is_restrict ? "restrict " : ""));
}

static bool find_scalar(CXType type, enum scalar *out)
{
    static const struct {
        enum CXTypeKind kind;
        enum scalar scalar;
    } scalars[] = {
        {CXType_Char_S, SCALAR_CHAR},  {CXType_SChar, SCALAR_CHAR},  {CXType_Char_U, SCALAR_UCHAR},
        {CXType_UChar, SCALAR_UCHAR},  {CXType_Short, SCALAR_SHORT}, {CXType_UShort, SCALAR_USHORT},
        {CXType_Int, SCALAR_INT},      {CXType_UInt, SCALAR_UINT},   {CXType_Long, SCALAR_LONG},
        {CXType_ULong, SCALAR_ULONG},  {CXType_Half, SCALAR_HALF},   {CXType_Float, SCALAR_FLOAT},
        {CXType_Double, SCALAR_DOUBLE}};
    if (type.kind == CXType_Enum)
        type = clang_getEnumDeclIntegerType(clang_getTypeDeclaration(type));
    if (type.kind == CXType_ExtVector || type.kind == CXType_Vector)
        type = clang_getElementType(type);
    for (size_t i = 0; i < COUNT(scalars); i++) {
        if (scalars[i].kind == clang_getCanonicalType(type).kind) {
            *out = scalars[i].scalar;
            return true;
        }
    }
    return false;
}

char *convert_tag(struct converter *converter, CXCursor declaration, size_t *missing_at)
{
    size_t word = word_after_attributes(converter->expanded, first_word(converter, declaration) + 1);
    bool is_missing = word_is(converter->expanded, word, "{");
    if (missing_at)
        *missing_at = is_missing ? word : 0;
    return is_missing ? str_format("hone_type_%zu", word) : take_string(clang_getCursorSpelling(declaration));
}

struct filling {
    struct converter *converter;
    struct record *record;
};

static bool holds_pointer(const struct ctype *type)
{
    while (type->kind == CTYPE_ARRAY)
        type = type->element;
    return type->kind == CTYPE_POINTER || (type->record && type->record->holds_pointer);
}

static enum CXVisitorResult add_member(CXCursor field, CXClientData argument)
{
    const struct filling *filling = argument;
    struct record *record = filling->record;
    struct member member = {keep_spelling(filling->converter, field),
                            convert_type(filling->converter, clang_getCursorType(field)),
                            clang_Cursor_getOffsetOfField(field) / 8};
    record->holds_pointer |= holds_pointer(member.type);
    PUSH(record->members, record->count) = member;
    return CXVisit_Continue;
}

static const struct record *convert_record(struct converter *converter, CXType type, CXCursor declaration)
{
    void **known = &converter->declared[main_word(converter, declaration)];
    if (*known)
        return *known;
    struct record *record = *known = ARENA_ARRAY(&converter->tree->arena, struct record, 1);
    record->is_union = clang_getCursorKind(declaration) == CXCursor_UnionDecl;
    clang_Type_visitFields(type, add_member, &(struct filling){converter, record});
    arena_own(&converter->tree->arena, record->members);
    return record;
}

static bool is_authors(const struct converter *converter, CXCursor declaration)
{
    size_t offset;
    return unit_offset(converter->unit, clang_getCursorLocation(declaration), &offset);
}

static char *name_tagged(struct converter *converter, CXCursor declaration)
{
    const char *keyword = "struct";
    if (clang_getCursorKind(declaration) == CXCursor_UnionDecl)
        keyword = "union";
    if (clang_getCursorKind(declaration) == CXCursor_EnumDecl)
        keyword = "enum";
    AUTO(free) char *tag = convert_tag(converter, declaration, NULL);
    return str_format("%s %s", keyword, tag);
}

/* A type that is neither a pointer nor an array. Returns its name. */
static char *convert_base(struct converter *converter, CXType canonical, struct ctype *out)
{
    CXCursor declaration = clang_getTypeDeclaration(canonical);
    bool is_tagged = (canonical.kind == CXType_Record || canonical.kind == CXType_Enum) &&
                     is_authors(converter, declaration);
    if (find_scalar(canonical, &out->scalar)) {
        out->kind = CTYPE_NUMBER;
        out->count = MAX(clang_getNumElements(canonical), 1);
        if (!is_tagged)
            return str_dup(ctype_number_name(out).text);
    } else if (is_tagged) {
        out->kind = CTYPE_RECORD;
        out->record = convert_record(converter, canonical, declaration);
    }
    if (is_tagged)
        return name_tagged(converter, declaration);

    char *name = take_string(clang_getTypeSpelling(clang_getUnqualifiedType(canonical)));
    if (canonical.kind == CXType_Void)
        out->kind = CTYPE_VOID;
    if (canonical.kind == CXType_Bool)
        out->kind = CTYPE_BOOL;
    if (canonical.kind == CXType_OCLSampler)
        out->kind = CTYPE_SAMPLER;
    if (canonical.kind >= CXType_OCLImage1dRO && canonical.kind <= CXType_OCLImage3dRW) {
        out->kind = CTYPE_IMAGE;
        out->count = 2 * str_ends(name, "image2d_t") + 3 * str_ends(name, "image3d_t");
    }
    return name;
}

static bool is_array(CXType type)
{
    return type.kind == CXType_ConstantArray || type.kind == CXType_IncompleteArray;
}

/* Clang keeps an array's qualifiers on the array or on its element as it pleases, so they are `handed` down.
 */
static const struct ctype *convert(struct converter *converter, CXType type, struct qualifiers handed,
                                   bool is_pointee)
{
    CXType canonical = clang_getCanonicalType(type);
    struct qualifiers own = qualifiers_of(type), implied = {0};
    own = (struct qualifiers){own.space ? own.space : handed.space, own.is_const || handed.is_const,
                              own.is_volatile || handed.is_volatile, own.is_restrict};
    if (type.kind == CXType_Elaborated)
        type = clang_Type_getNamedType(type);
    /* As written, a pointer or an array still knows its element's typedef. */
    CXType shape = type.kind == canonical.kind ? type : canonical;
    bool has_size = canonical.kind != CXType_Invalid && canonical.kind != CXType_Void;

    struct ctype *out = ARENA_ARRAY(&converter->tree->arena, struct ctype, 1);
    *out = (struct ctype){CTYPE_OTHER, NULL, own.space, own.is_const, own.is_volatile, own.is_restrict};
    out->size = has_size ? MAX(clang_Type_getSizeOf(canonical), 0) : 0;
    out->alignment = has_size ? MAX(clang_Type_getAlignOf(canonical), 0) : 0;
    if (canonical.kind == CXType_Pointer) {
        out->kind = CTYPE_POINTER;
        out->element = convert(converter, clang_getPointeeType(shape), (struct qualifiers){0}, true);
    } else if (is_array(canonical)) {
        out->kind = CTYPE_ARRAY;
        out->count = MAX(clang_getArraySize(shape), 0);
        out->element = convert(converter, clang_getArrayElementType(shape), own, is_pointee);
    } else {
        out->name = arena_own(&converter->tree->arena, convert_base(converter, canonical, out));
    }
    if (type.kind == CXType_Typedef && out->kind != CTYPE_IMAGE) {
        out->name = arena_own(&converter->tree->arena, take_string(clang_getTypedefName(type)));
        implied = qualifiers_of(clang_getTypedefDeclUnderlyingType(clang_getTypeDeclaration(type)));
    }
    out->qualifiers = spell_qualifiers(converter, own, implied, is_pointee);
    return out;
}

const struct ctype *convert_type(struct converter *converter, CXType type)
{
    return convert(converter, type, (struct qualifiers){0}, false);
}

const struct ctype *convert_decayed(struct converter *converter, const struct ctype *type)
{
    if (type->kind != CTYPE_ARRAY)
        return type;
    struct ctype *pointer = ARENA_ARRAY(&converter->tree->arena, struct ctype, 1);
    *pointer = (struct ctype){CTYPE_POINTER, .space = SPACE_PRIVATE, .qualifiers = "",
                              .size = 8,     .alignment = 8,         .element = type->element};
    return pointer;
}
