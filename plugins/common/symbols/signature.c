/* Where a function's arguments are at its first instruction.
 *
 * DWARF says so only for optimised code; otherwise it describes the function after its prologue.
 * The calling convention fills that gap, for as long as each type leaves no doubt. */
#include <dwarf.h>
#include <elf.h>
#include <string.h>

#include "common/symbols/binary-private.h"

#define WORD 8
#define LARGEST_IN_REGISTERS (2 * WORD)
#define MAX_TYPE_DEPTH 16

/* What passing a value takes up. */
struct passing {
    unsigned integers; /* Registers of each kind, */
    unsigned floats;
    unsigned stack_words; /* or this much stack if they do not suffice. */
    bool in_memory;
    bool by_address;
    bool unknown;
};

/* What the arguments so far have taken up. */
struct cursor {
    const struct arch *arch;
    struct passing used;
};

static bool type_of(Dwarf_Die *die, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type);
}

static bool plain_type_of(Dwarf_Die *die, Dwarf_Die *type)
{
    return type_of(die, type) && dwarf_peel_type(type, type) == 0;
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number);
    return number;
}

static bool is_pointer(Dwarf_Die *type)
{
    int tag = dwarf_tag(type);
    return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
           tag == DW_TAG_rvalue_reference_type;
}

static bool is_record(Dwarf_Die *type)
{
    int tag = dwarf_tag(type);
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

static bool is_float(Dwarf_Die *type)
{
    Dwarf_Word encoding = number_of(type, DW_AT_encoding);
    return encoding == DW_ATE_float || encoding == DW_ATE_complex_float;
}

static bool is_integer(Dwarf_Die *type)
{
    int tag = dwarf_tag(type);
    return (tag == DW_TAG_base_type || tag == DW_TAG_enumeration_type) && !is_float(type) &&
           dwarf_bytesize(type) > 0 && dwarf_bytesize(type) <= WORD;
}

static bool is_named_size(Dwarf_Die *die)
{
    Dwarf_Die type = *die;
    for (int depth = 0; depth < MAX_TYPE_DEPTH && type_of(&type, &type); depth++)
        if (g_strcmp0(dwarf_diename(&type), "size_t") == 0)
            return true;
    return false;
}

static bool points_at_text(Dwarf_Die *pointer)
{
    Dwarf_Die target;
    return dwarf_tag(pointer) == DW_TAG_pointer_type && type_of(pointer, &target) &&
           dwarf_tag(&target) == DW_TAG_const_type && plain_type_of(&target, &target) &&
           g_strcmp0(dwarf_diename(&target), "char") == 0;
}

/* `die` is a parameter or, for its result, a function. */
static struct parameter describe(Dwarf_Die *die)
{
    struct parameter parameter = {0};
    Dwarf_Die type;
    if (!plain_type_of(die, &type))
        return parameter;
    if (is_pointer(&type)) {
        parameter.size = WORD;
        parameter.is_pointer = true;
        parameter.is_string = points_at_text(&type);
    } else if (is_integer(&type)) {
        parameter.size = (uint8_t)dwarf_bytesize(&type);
        if (dwarf_tag(&type) == DW_TAG_enumeration_type)
            plain_type_of(&type, &type);
        Dwarf_Word encoding = number_of(&type, DW_AT_encoding);
        parameter.is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
        parameter.is_size = is_named_size(die);
    } else {
        parameter.is_float = is_float(&type);
    }
    return parameter;
}

/* ---- The calling convention ------------------------------------------------------------------ */

struct layout {
    bool integer_in_word[2];
    bool has_float;
    bool has_destructor; /* C++ passes such an object by address. */
    bool unknown;
};

static void survey(Dwarf_Die *type, Dwarf_Word offset, struct layout *layout, int depth);

static void survey_member(Dwarf_Die *member, Dwarf_Word offset, struct layout *layout, int depth)
{
    int tag = dwarf_tag(member);
    Dwarf_Die type;
    if (tag == DW_TAG_subprogram) {
        const char *name = dwarf_diename(member);
        bool trivial = dwarf_hasattr(member, DW_AT_artificial) ||
                       number_of(member, DW_AT_defaulted) == DW_DEFAULTED_in_class;
        if ((name && name[0] == '~' && !trivial) || number_of(member, DW_AT_virtuality))
            layout->has_destructor = true;
    } else if ((tag == DW_TAG_member || tag == DW_TAG_inheritance) &&
               !dwarf_hasattr(member, DW_AT_declaration) && plain_type_of(member, &type)) {
        offset += number_of(member, DW_AT_data_member_location) +
                  number_of(member, DW_AT_data_bit_offset) / 8;
        survey(&type, offset, layout, depth + 1);
    }
}

static void survey(Dwarf_Die *type, Dwarf_Word offset, struct layout *layout, int depth)
{
    Dwarf_Word size = 0;
    Dwarf_Die inner = *type;
    if (depth > MAX_TYPE_DEPTH || dwarf_aggregate_size(type, &size) != 0) {
        layout->unknown = true;
    } else if (is_record(type)) {
        for (int end = dwarf_child(type, &inner); !end; end = dwarf_siblingof(&inner, &inner))
            survey_member(&inner, offset, layout, depth);
    } else if (is_float(type) || (dwarf_tag(type) == DW_TAG_array_type &&
                                  plain_type_of(type, &inner) && is_float(&inner))) {
        layout->has_float = true;
    } else {
        layout->integer_in_word[0] |= offset < WORD;
        layout->integer_in_word[1] |= offset + size > WORD;
    }
}

static struct passing classify_record(Dwarf_Die *type, const struct arch *arch)
{
    struct layout layout = {0};
    survey(type, 0, &layout, 0);
    int size = dwarf_bytesize(type);
    bool is_x86 = arch->elf_machine == EM_X86_64;
    if (layout.has_destructor ||
        number_of(type, DW_AT_calling_convention) == DW_CC_pass_by_reference)
        return (struct passing){.integers = 1, .stack_words = 1, .by_address = true};
    if (layout.unknown || size <= 1 || (layout.has_float && !is_x86))
        return (struct passing){.unknown = true};

    unsigned words = ((unsigned)size + WORD - 1) / WORD;
    if (size > LARGEST_IN_REGISTERS)
        return is_x86 ? (struct passing){.stack_words = words, .in_memory = true}
                      : (struct passing){.integers = 1, .stack_words = 1, .by_address = true};
    unsigned integers = layout.integer_in_word[0] + (words > 1 && layout.integer_in_word[1]);
    return (struct passing){.integers = integers, .floats = words - integers, .stack_words = words};
}

static struct passing classify(Dwarf_Die *die, const struct arch *arch)
{
    Dwarf_Die type;
    if (!plain_type_of(die, &type))
        return (struct passing){.unknown = true};
    if (is_pointer(&type) || is_integer(&type))
        return (struct passing){.integers = 1, .stack_words = 1};
    if (is_float(&type) && dwarf_bytesize(&type) <= WORD)
        return (struct passing){.floats = 1, .stack_words = 1};
    return is_record(&type) ? classify_record(&type, arch) : (struct passing){.unknown = true};
}

/* Moves past one argument. Returns whether its place is known. */
static bool assign(struct cursor *cursor, struct passing passing, struct parameter *parameter)
{
    const struct arch *arch = cursor->arch;
    struct passing *used = &cursor->used;
    used->unknown |= passing.unknown;
    if (used->unknown)
        return false;
    parameter->on_stack = passing.in_memory ||
                          used->integers + passing.integers > arch->n_arguments ||
                          used->floats + passing.floats > arch->n_float_arguments;
    if (parameter->on_stack) {
        parameter->place = (uint16_t)((used->stack_words + (arch->link < 0)) * WORD);
        used->stack_words += passing.stack_words;
        used->unknown = used->stack_words >= UINT16_MAX / WORD;
    } else {
        if (passing.integers)
            parameter->place = arch->arguments[used->integers];
        used->integers += passing.integers;
        used->floats += passing.floats;
    }
    return true;
}

static struct cursor cursor_for(Dwarf_Die *die, const struct function *function,
                                const struct arch *arch)
{
    struct cursor cursor = {arch};
    Dwarf_Die unit;
    int language = dwarf_srclang(dwarf_diecu(die, &unit, NULL, NULL));
    /* Compilers drop and reorder the arguments of their private copies of a function. */
    cursor.used.unknown = language == DW_LANG_Go || strstr(function->symbol, ".isra.") ||
                          strstr(function->symbol, ".constprop.") ||
                          number_of(die, DW_AT_calling_convention) == DW_CC_nocall;
    Dwarf_Die result;
    if (arch->result_address < 0 && plain_type_of(die, &result) && is_record(&result)) {
        struct passing passing = classify_record(&result, arch);
        cursor.used.integers = passing.in_memory || passing.by_address;
        cursor.used.unknown |= passing.unknown;
    }
    return cursor;
}

/* ---- Parameters ------------------------------------------------------------------------------ */

static bool find_constant(Dwarf_Die *die, const Dwarf_Op *location, size_t length, int64_t *value)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    if (dwarf_formudata(dwarf_attr(die, DW_AT_const_value, &attribute), &number) == 0) {
        *value = (int64_t)number;
        return true;
    }
    if (length != 2 || location[1].atom != DW_OP_stack_value)
        return false;
    bool is_literal = location->atom >= DW_OP_lit0 && location->atom <= DW_OP_lit31;
    *value = is_literal ? location->atom - DW_OP_lit0 : (int64_t)location->number;
    return is_literal || (location->atom >= DW_OP_const1u && location->atom <= DW_OP_consts);
}

/* Lets DWARF confirm, correct or replace the place that the calling convention gave. */
static void locate(Dwarf_Die *die, uint64_t entry, const struct arch *arch, bool placed,
                   struct parameter *parameter)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *location = NULL;
    size_t length = 0;
    if (dwarf_getlocation_addr(dwarf_attr(die, DW_AT_location, &attribute), entry, &location,
                               &length, 1) != 1)
        length = 0;

    int number = length == 1 ? location->atom - DW_OP_reg0 : -1;
    /* Only a list of locations is sure to be meant for the very first instruction. */
    if (number >= 0 && memchr(arch->arguments, number, arch->n_arguments) &&
        (!placed || dwarf_whatform(&attribute) != DW_FORM_exprloc)) {
        parameter->on_stack = false;
        parameter->place = (uint16_t)number;
    } else if (find_constant(die, location, length, &parameter->constant)) {
        parameter->is_constant = true;
    } else if (!placed) {
        parameter->size = 0;
    }
}

static bool origin_of(Dwarf_Die *die, Dwarf_Die *origin)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr(die, DW_AT_abstract_origin, &attribute), origin);
}

/* A function that is also inlined is described twice: the abstract one has the parameters in their
 * order, and the concrete one has their locations. */
static Dwarf_Die concrete_parameter(Dwarf_Die *function, Dwarf_Die *declared)
{
    Dwarf_Die child, origin;
    for (int end = dwarf_child(function, &child); !end; end = dwarf_siblingof(&child, &child))
        if (origin_of(&child, &origin) && origin.addr == declared->addr)
            return child;
    return *declared;
}

struct reading {
    Dwarf_Die function;
    uint64_t entry;
    struct cursor cursor;
    struct signature *signature;
};

static void add_parameter(struct reading *reading, Dwarf_Die *declared)
{
    const struct arch *arch = reading->cursor.arch;
    Dwarf_Die die = concrete_parameter(&reading->function, declared);
    struct parameter parameter = describe(&die);
    parameter.name = dwarf_diename(&die);

    /* LLVM drops the unused arguments of a private function, which moves the others up. */
    reading->cursor.used.unknown |= !dwarf_hasattr(&die, DW_AT_location);
    bool placed = assign(&reading->cursor, classify(&die, arch), &parameter);
    locate(&die, reading->entry, arch, placed, &parameter);
    struct signature *signature = reading->signature;
    if (signature->n_parameters < SIGNATURE_MAX_PARAMETERS)
        signature->parameters[signature->n_parameters++] = parameter;
}

static void add_parameters(struct reading *reading, Dwarf_Die *parent, bool in_pack)
{
    Dwarf_Die child;
    for (int end = dwarf_child(parent, &child); !end; end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_formal_parameter)
            add_parameter(reading, &child);
        else if (tag == DW_TAG_unspecified_parameters)
            reading->signature->variadic = true;
        else if (tag == DW_TAG_GNU_formal_parameter_pack && !in_pack)
            add_parameters(reading, &child, true);
    }
}

bool binary_signature(struct binary *binary, const struct function *function,
                      struct signature *signature)
{
    *signature = (struct signature){0};
    struct reading reading = {.entry = function->address, .signature = signature};
    Dwarf_Die unit, declared;
    if (!binary->arch || !debug_function(binary, function->address, &reading.function) ||
        dwarf_srclang(dwarf_diecu(&reading.function, &unit, NULL, NULL)) == DW_LANG_Mips_Assembler)
        return false;

    reading.cursor = cursor_for(&reading.function, function, binary->arch);
    if (!origin_of(&reading.function, &declared))
        declared = reading.function;
    add_parameters(&reading, &declared, false);
    signature->result = describe(&reading.function);
    signature->result.place = binary->arch->result;
    /* -g1 and -gline-tables-only describe every function as `void f(void)`. */
    return signature->n_parameters || signature->result.size ||
           dwarf_hasattr_integrate(&reading.function, DW_AT_prototyped);
}
