#include "common/symbols/members.h"

#include <dwarf.h>
#include <pavcore/helpers.h>

#include "common/symbols/binary-private.h"
#include "common/symbols/types.h"

#define MAX_INDEX 1000000
#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"

#define refuse(error, ...)                                                                         \
    (g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NOENT, __VA_ARGS__), false)

/* A walk along a path, which has come to a value. */
struct walk {
    Dwarf *dwarf;
    Dwarf_Die holder;   /* That whose type is the value's. */
    unsigned dimension; /* How many indexes of an array have been given. */
    struct member *member;
};

static int64_t *current_offset(const struct walk *walk)
{
    return &walk->member->offsets[walk->member->n_pointers - 1];
}

static bool follow_pointer(struct walk *walk, const Dwarf_Die *pointer, GError **error)
{
    if (walk->member->n_pointers == MEMBER_MAX_POINTERS)
        return refuse(error, "it goes through more than %d pointers", MEMBER_MAX_POINTERS);
    walk->member->n_pointers++;
    walk->holder = *pointer;
    return true;
}

/* ---- Records --------------------------------------------------------------------------------- */

static const char *name_of(Dwarf_Die *record)
{
    return dwarf_diename(record) ? dwarf_diename(record) : "the structure";
}

/* Counts the sizes among the definitions in the binary, up to two. */
static unsigned find_definitions(Dwarf *dwarf, Dwarf_Die *declaration, Dwarf_Die *definition)
{
    unsigned count = 0;
    Dwarf_Die unit, die;
    for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &unit, NULL) == 0;) {
        for (int end = dwarf_child(&unit, &die); !end; end = dwarf_siblingof(&die, &die)) {
            if (!type_is_record(&die) || dwarf_hasattr(&die, DW_AT_declaration) ||
                g_strcmp0(dwarf_diename(&die), dwarf_diename(declaration)) != 0)
                continue;
            if (count && dwarf_bytesize(&die) != dwarf_bytesize(definition))
                return 2;
            *definition = die;
            count = 1;
        }
    }
    return count;
}

/* The function's own source file may have seen only `struct name;`. */
static bool complete_record(const struct walk *walk, Dwarf_Die *record, GError **error)
{
    if (!dwarf_hasattr(record, DW_AT_declaration))
        return true;
    Dwarf_Die declaration = *record;
    unsigned count = find_definitions(walk->dwarf, &declaration, record);
    return count == 1 || refuse(error, "the debug information has %s of %s",
                                count ? "several layouts" : "no layout", name_of(&declaration));
}

/* Looks into anonymous members and base classes too. Adds the distance of those to `offset`. */
static bool find_member(Dwarf_Die *record, struct pav_guess *name, Dwarf_Die *found,
                        int64_t *offset, int depth)
{
    Dwarf_Die child, inner;
    for (int end = dwarf_child(record, &child); !end; end = dwarf_siblingof(&child, &child)) {
        if (dwarf_tag(&child) != DW_TAG_member || !dwarf_diename(&child) ||
            dwarf_hasattr(&child, DW_AT_declaration))
            continue;
        *found = child;
        if (g_str_equal(dwarf_diename(&child), name->word))
            return true;
        pav_guess_offer(name, dwarf_diename(&child));
    }
    for (int end = dwarf_child(record, &child); !end; end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        bool is_open = tag == DW_TAG_inheritance ? !die_number(&child, DW_AT_virtuality)
                                                 : tag == DW_TAG_member && !dwarf_diename(&child);
        if (is_open && depth < MAX_TYPE_DEPTH && die_plain_type(&child, &inner) &&
            find_member(&inner, name, found, offset, depth + 1)) {
            *offset += (int64_t)die_number(&child, DW_AT_data_member_location);
            return true;
        }
    }
    return false;
}

/* From the start of its record, on a little-endian machine. */
static uint64_t first_bit_of(Dwarf_Die *member)
{
    uint64_t start = 8 * die_number(member, DW_AT_data_member_location);
    if (!dwarf_hasattr(member, DW_AT_bit_offset))
        return start + die_number(member, DW_AT_data_bit_offset);
    /* Before DWARF 5, bits are counted from the other end. */
    return start + 8 * die_number(member, DW_AT_byte_size) - die_number(member, DW_AT_bit_offset) -
           die_number(member, DW_AT_bit_size);
}

static bool step_to_member(struct walk *walk, const char *name, GError **error)
{
    Dwarf_Die type;
    if (die_plain_type(&walk->holder, &type) && type_is_pointer(&type) &&
        !follow_pointer(walk, &type, error))
        return false;
    if (!die_plain_type(&walk->holder, &type) || !type_is_record(&type))
        return refuse(error, "what comes before `%s` is no structure", name);
    if (!walk->member->n_pointers)
        return refuse(error, "the structure is passed by value, not by a pointer");
    if (!complete_record(walk, &type, error))
        return false;

    struct pav_guess guess = {.word = name};
    if (!find_member(&type, &guess, &walk->holder, current_offset(walk), 0))
        return guess.best ? refuse(error, "%s has no member `%s`; did you mean `%s`?",
                                   name_of(&type), name, guess.best)
                          : refuse(error, "%s has no member `%s`", name_of(&type), name);
    uint64_t bit = first_bit_of(&walk->holder);
    *current_offset(walk) += (int64_t)(bit / 8);
    walk->member->low_bit = bit % 8;
    walk->member->n_bits = (uint8_t)die_number(&walk->holder, DW_AT_bit_size);
    return true;
}

/* ---- Arrays ---------------------------------------------------------------------------------- */

/* How many elements one step of an index passes. Returns whether it is the last index. */
static bool measure_dimension(Dwarf_Die *array, unsigned dimension, uint64_t *elements)
{
    unsigned seen = 0;
    Dwarf_Die range;
    for (int end = dwarf_child(array, &range); !end; end = dwarf_siblingof(&range, &range))
        if (seen++ > dimension)
            *elements *= dwarf_hasattr(&range, DW_AT_count)
                             ? die_number(&range, DW_AT_count)
                             : die_number(&range, DW_AT_upper_bound) + 1;
    return seen <= dimension + 1;
}

static bool step_to_element(struct walk *walk, uint64_t index, GError **error)
{
    Dwarf_Die type, element;
    Dwarf_Word size;
    if (!die_plain_type(&walk->holder, &type) ||
        (!type_is_pointer(&type) && dwarf_tag(&type) != DW_TAG_array_type) ||
        !die_plain_type(&type, &element) || dwarf_aggregate_size(&element, &size) != 0)
        return refuse(error, "what comes before [%" G_GUINT64_FORMAT "] is no array", index);
    if (type_is_pointer(&type)) {
        if (!follow_pointer(walk, &type, error))
            return false;
    } else if (measure_dimension(&type, walk->dimension++, &index)) {
        walk->holder = type;
        walk->dimension = 0;
    }
    *current_offset(walk) = (int64_t)((uint64_t)*current_offset(walk) + index * size);
    return true;
}

/* ---- The path -------------------------------------------------------------------------------- */

static bool take_step(struct walk *walk, const char **path, GError **error)
{
    const char *at = *path;
    if (*at == '[') {
        char *end;
        uint64_t index = g_ascii_strtoull(at + 1, &end, 10);
        *path = end + 1;
        return end > at + 1 && *end == ']' && index <= MAX_INDEX
                   ? step_to_element(walk, index, error)
                   : refuse(error, "an index is a number up to %d, as in items[2]", MAX_INDEX);
    }
    at += g_str_has_prefix(at, "->") ? 2 : *at == '.';
    g_autofree char *name = g_strndup(at, strspn(at, NAME_CHARACTERS));
    if (at == *path || !*name)
        return refuse(error, "`%s` is none of ->NAME, .NAME and [INDEX]", *path);
    *path = at + strlen(name);
    return step_to_member(walk, name, error);
}

static uint8_t bytes_that_hold(unsigned bits)
{
    uint8_t bytes = 1;
    while (8U * bytes < bits)
        bytes *= 2;
    return bytes;
}

static bool describe_value(struct walk *walk, GError **error)
{
    struct member *member = walk->member;
    Dwarf_Die type, inner;
    if (!die_plain_type(&walk->holder, &type))
        return refuse(error, "its type is unknown");
    bool is_array = dwarf_tag(&type) == DW_TAG_array_type;
    if ((is_array || type_is_pointer(&type)) && die_plain_type(&type, &inner) &&
        g_strcmp0(dwarf_diename(&inner), "char") == 0) {
        member->type.is_string = true;
        return is_array || follow_pointer(walk, &type, error);
    }
    member->type = die_describe(&walk->holder);
    int size = dwarf_bytesize(&type);
    if (member->type.is_float && (size == sizeof(float) || size == sizeof(double)))
        member->type.size = (uint8_t)size;
    if (member->n_bits)
        member->type.size = bytes_that_hold(member->low_bit + member->n_bits);
    return (member->type.size && member->type.size <= sizeof(uint64_t)) ||
           refuse(error, "it is no number, pointer or text; name one of its %s",
                  is_array ? "elements, as in [0]" : "members");
}

static bool find_parameter(Dwarf_Die *function, const char *name, Dwarf_Die *parameter)
{
    for (int end = dwarf_child(function, parameter); !end;
         end = dwarf_siblingof(parameter, parameter))
        if (dwarf_tag(parameter) == DW_TAG_formal_parameter &&
            g_strcmp0(dwarf_diename(parameter), name) == 0)
            return true;
    return false;
}

bool binary_member(struct binary *binary, const struct function *function, const char *parameter,
                   const char *path, struct member *member, GError **error)
{
    *member = (struct member){0};
    struct walk walk = {debug_dwarf(binary), .member = member};
    Dwarf_Die die;
    if (!parameter || !debug_function(binary, function->address, &die) ||
        !find_parameter(&die, parameter, &walk.holder))
        return refuse(error, "there is no debug information for that argument; build with -g, or "
                             "install the debug file");
    while (*path)
        if (!take_step(&walk, &path, error))
            return false;
    return describe_value(&walk, error);
}
