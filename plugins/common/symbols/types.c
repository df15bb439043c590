#include "common/symbols/types.h"

#include <dwarf.h>

static bool type_of(Dwarf_Die *die, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type);
}

bool die_plain_type(Dwarf_Die *die, Dwarf_Die *type)
{
    return type_of(die, type) && dwarf_peel_type(type, type) == 0;
}

Dwarf_Word die_number(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number);
    return number;
}

bool type_is_pointer(Dwarf_Die *type)
{
    int tag = dwarf_tag(type);
    return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
           tag == DW_TAG_rvalue_reference_type;
}

bool type_is_record(Dwarf_Die *type)
{
    int tag = dwarf_tag(type);
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

bool type_is_float(Dwarf_Die *type)
{
    Dwarf_Word encoding = die_number(type, DW_AT_encoding);
    return encoding == DW_ATE_float || encoding == DW_ATE_complex_float;
}

bool type_is_integer(Dwarf_Die *type)
{
    int tag = dwarf_tag(type);
    return (tag == DW_TAG_base_type || tag == DW_TAG_enumeration_type) && !type_is_float(type) &&
           dwarf_bytesize(type) > 0 && dwarf_bytesize(type) <= (int)sizeof(uint64_t);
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
           dwarf_tag(&target) == DW_TAG_const_type && die_plain_type(&target, &target) &&
           g_strcmp0(dwarf_diename(&target), "char") == 0;
}

struct parameter die_describe(Dwarf_Die *die)
{
    struct parameter parameter = {0};
    Dwarf_Die type;
    if (!die_plain_type(die, &type))
        return parameter;
    if (type_is_pointer(&type)) {
        parameter.size = sizeof(uint64_t);
        parameter.is_pointer = true;
        parameter.is_string = points_at_text(&type);
    } else if (type_is_integer(&type)) {
        parameter.size = (uint8_t)dwarf_bytesize(&type);
        if (dwarf_tag(&type) == DW_TAG_enumeration_type)
            die_plain_type(&type, &type);
        Dwarf_Word encoding = die_number(&type, DW_AT_encoding);
        parameter.is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
        parameter.is_size = is_named_size(die);
    } else {
        parameter.is_float = type_is_float(&type);
    }
    return parameter;
}
