/* Where a function's arguments are at its first instruction.
 *
 * DWARF says so only for optimised code; otherwise it describes the function after its prologue.
 * The calling convention fills that gap, for as long as each type leaves no doubt. */
#include <dwarf.h>
#include <elf.h>
#include <string.h>

#include "common/symbols/binary-private.h"
#include "common/symbols/go.h"
#include "common/symbols/types.h"

#define WORD 8
#define LARGEST_IN_REGISTERS (2 * WORD)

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
struct allocation {
    const struct arch *arch;
    struct passing used;
};

/* ---- The calling convention ------------------------------------------------------------------ */

struct layout {
    bool integer_in_word[2];
    Dwarf_Word float_size; /* Of its floating-point members, if it has any. */
    bool has_two_float_sizes;
    bool has_vector;
    bool has_nested_array; /* Its elements, which may hold floats, are not looked at. */
    bool has_wide_member;  /* One of 16 bytes or more, which may need an even register. */
    bool has_destructor;   /* C++ passes such an object by address. */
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
                       die_number(member, DW_AT_defaulted) == DW_DEFAULTED_in_class;
        if ((name && name[0] == '~' && !trivial) || die_number(member, DW_AT_virtuality))
            layout->has_destructor = true;
    } else if ((tag == DW_TAG_member || tag == DW_TAG_inheritance) &&
               !dwarf_hasattr(member, DW_AT_declaration) && die_plain_type(member, &type)) {
        offset += die_number(member, DW_AT_data_member_location) +
                  die_number(member, DW_AT_data_bit_offset) / 8;
        survey(&type, offset, layout, depth + 1);
    }
}

static void survey(Dwarf_Die *type, Dwarf_Word offset, struct layout *layout, int depth)
{
    Dwarf_Word size = 0;
    Dwarf_Die inner = *type;
    if (depth > MAX_TYPE_DEPTH || dwarf_aggregate_size(type, &size) != 0) {
        layout->unknown = true;
    } else if (type_is_record(type)) {
        for (int end = dwarf_child(type, &inner); !end; end = dwarf_siblingof(&inner, &inner))
            survey_member(&inner, offset, layout, depth);
    } else if (type_is_float(type) || (dwarf_tag(type) == DW_TAG_array_type &&
                                       die_plain_type(type, &inner) && type_is_float(&inner))) {
        Dwarf_Word own = (Dwarf_Word)dwarf_bytesize(&inner);
        if (die_number(&inner, DW_AT_encoding) == DW_ATE_complex_float)
            own /= 2;
        layout->has_two_float_sizes |= layout->float_size && layout->float_size != own;
        layout->float_size = own;
        layout->has_vector |= dwarf_hasattr(type, DW_AT_GNU_vector);
    } else {
        layout->has_wide_member |= dwarf_tag(type) == DW_TAG_base_type && size > WORD;
        layout->has_nested_array |= dwarf_tag(type) == DW_TAG_array_type &&
                                    die_plain_type(type, &inner) && !type_is_integer(&inner) &&
                                    !type_is_pointer(&inner);
        layout->integer_in_word[0] |= offset < WORD;
        layout->integer_in_word[1] |= offset + size > WORD;
    }
}

/* Up to four floats of one type go in floating-point registers, and any other mix in integer ones.
 */
static struct passing classify_aarch64_record(const struct layout *layout, unsigned size)
{
    enum { MOST_FLOATS = 4 };
    unsigned words = (size + WORD - 1) / WORD;
    if (layout->has_vector || layout->has_nested_array || layout->has_wide_member ||
        layout->float_size > WORD)
        return (struct passing){.unknown = true};
    bool has_integer = layout->integer_in_word[0] || layout->integer_in_word[1];
    if (layout->float_size && !layout->has_two_float_sizes && !has_integer &&
        size <= MOST_FLOATS * layout->float_size)
        return (struct passing){.floats = size / (unsigned)layout->float_size,
                                .stack_words = words};
    if (size > LARGEST_IN_REGISTERS)
        return (struct passing){.integers = 1, .stack_words = 1, .by_address = true};
    return (struct passing){.integers = words, .stack_words = words};
}

static struct passing classify_record(Dwarf_Die *type, const struct arch *arch)
{
    struct layout layout = {0};
    survey(type, 0, &layout, 0);
    int size = dwarf_bytesize(type);
    if (layout.has_destructor ||
        die_number(type, DW_AT_calling_convention) == DW_CC_pass_by_reference)
        return (struct passing){.integers = 1, .stack_words = 1, .by_address = true};
    if (layout.unknown || size <= 1)
        return (struct passing){.unknown = true};
    if (arch->elf_machine == EM_AARCH64)
        return classify_aarch64_record(&layout, (unsigned)size);

    unsigned words = ((unsigned)size + WORD - 1) / WORD;
    if (size > LARGEST_IN_REGISTERS)
        return (struct passing){.stack_words = words, .in_memory = true};
    unsigned integers = layout.integer_in_word[0] + (words > 1 && layout.integer_in_word[1]);
    return (struct passing){.integers = integers, .floats = words - integers, .stack_words = words};
}

static struct passing classify(Dwarf_Die *die, const struct arch *arch)
{
    Dwarf_Die type;
    if (!die_plain_type(die, &type))
        return (struct passing){.unknown = true};
    if (type_is_pointer(&type) || type_is_integer(&type))
        return (struct passing){.integers = 1, .stack_words = 1};
    if (type_is_float(&type) && dwarf_bytesize(&type) <= WORD)
        return (struct passing){.floats = 1, .stack_words = 1};
    return type_is_record(&type) ? classify_record(&type, arch) : (struct passing){.unknown = true};
}

/* Moves past one argument. Returns whether its place is known. */
static bool assign(struct allocation *allocation, struct passing passing,
                   struct parameter *parameter)
{
    const struct arch *arch = allocation->arch;
    struct passing *used = &allocation->used;
    used->unknown |= passing.unknown;
    if (used->unknown)
        return false;
    parameter->on_stack = passing.in_memory ||
                          used->integers + passing.integers > arch->n_arguments ||
                          used->floats + passing.floats > arch->n_float_arguments;
    if (parameter->on_stack) {
        parameter->place = (uint16_t)((used->stack_words + (arch->link < 0)) * WORD);
        used->stack_words += passing.stack_words;
        /* There, no later argument takes a register that this one had to leave. */
        if (arch->elf_machine == EM_AARCH64) {
            used->integers = passing.integers ? arch->n_arguments : used->integers;
            used->floats = passing.floats ? arch->n_float_arguments : used->floats;
        }
        used->unknown = used->stack_words >= UINT16_MAX / WORD;
    } else {
        if (passing.integers)
            parameter->place = arch->arguments[used->integers];
        used->integers += passing.integers;
        used->floats += passing.floats;
    }
    return true;
}

static struct allocation allocation_for(Dwarf_Die *die, const struct function *function,
                                        const struct arch *arch)
{
    struct allocation allocation = {arch};
    /* Compilers drop and reorder the arguments of their private copies of a function. */
    allocation.used.unknown = strstr(function->symbol, ".isra.") ||
                              strstr(function->symbol, ".constprop.") ||
                              die_number(die, DW_AT_calling_convention) == DW_CC_nocall;
    Dwarf_Die result;
    if (arch->result_address < 0 && die_plain_type(die, &result) && type_is_record(&result)) {
        struct passing passing = classify_record(&result, arch);
        allocation.used.integers = passing.in_memory || passing.by_address;
        allocation.used.unknown |= passing.unknown;
    }
    return allocation;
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
    struct allocation allocation;
    struct signature *signature;
};

static void add_parameter(struct reading *reading, Dwarf_Die *declared)
{
    const struct arch *arch = reading->allocation.arch;
    Dwarf_Die die = concrete_parameter(&reading->function, declared);
    struct parameter parameter = die_describe(&die);
    parameter.name = dwarf_diename(&die);

    /* LLVM drops the unused arguments of a private function, which moves the others up. */
    reading->allocation.used.unknown |= !dwarf_hasattr(&die, DW_AT_location);
    bool placed = assign(&reading->allocation, classify(&die, arch), &parameter);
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
    if (function->is_go) {
        struct signature results;
        go_arguments(binary, function, signature);
        go_results(binary, function, &results);
        signature->result = results.parameters[0];
        return true;
    }
    struct reading reading = {.entry = function->address, .signature = signature};
    Dwarf_Die unit, declared;
    if (!binary->arch || !debug_function(binary, function->address, &reading.function) ||
        dwarf_srclang(dwarf_diecu(&reading.function, &unit, NULL, NULL)) == DW_LANG_Mips_Assembler)
        return false;

    reading.allocation = allocation_for(&reading.function, function, binary->arch);
    if (!origin_of(&reading.function, &declared))
        declared = reading.function;
    add_parameters(&reading, &declared, false);
    signature->result = die_describe(&reading.function);
    signature->result.place = binary->arch->result;
    /* -g1 and -gline-tables-only describe every function as `void f(void)`. */
    return signature->n_parameters || signature->result.size ||
           dwarf_hasattr_integrate(&reading.function, DW_AT_prototyped);
}
