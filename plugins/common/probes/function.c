#include "common/probes/function.h"

#include <inttypes.h>

void function_add_name_field(struct probe *probe, const GArray *matches)
{
    GPtrArray *labels = probe_add_label_field(probe, "function");
    for (guint i = 0; i < matches->len; i++)
        g_ptr_array_add(labels, g_strdup(g_array_index(matches, struct match, i).name));
}

struct tracepoint_field *function_add_value_field(struct probe *probe, const char *name,
                                                  const struct parameter *type)
{
    g_autofree char *spelling =
        g_strdup_printf("%c%d", type->is_signed ? 's' : 'u', type->size * CHAR_BIT);
    struct tracepoint_field *field = probe_add_field(probe, name, spelling);
    if (field && type->is_pointer)
        field->declared.flags |= PAV_FIELD_HEX;
    if (field && type->is_float)
        field->declared.kind = PAV_FLOAT;
    if (field && type->is_size)
        field->declared.unit = "B";
    return field;
}

void function_widen_type(struct parameter *type, const struct parameter *other)
{
    if (!type->size) {
        *type = *other;
        return;
    }
    type->size = MAX(type->size, other->size);
    type->is_signed |= other->is_signed;
    type->is_pointer &= other->is_pointer;
    type->is_string &= other->is_string;
    type->is_size &= other->is_size;
}

struct place *function_add_place(struct probe *probe, struct part *part, uint64_t address)
{
    uint64_t offset = address;
    binary_offset_of(part->binary, address, &offset);
    struct place *place = probe_add_place(probe, part->file, offset);
    /* The kernel wants all probes at one place to name the same semaphore. */
    const GArray *sites = part_usdt_sites(part);
    for (guint i = 0; i < sites->len; i++) {
        const struct usdt_site *site = &g_array_index(sites, struct usdt_site, i);
        if (site->address == address && site->semaphore)
            binary_offset_of(part->binary, site->semaphore, &place->semaphore);
    }
    return place;
}

void place_fetch_number(struct place *place, uint64_t number)
{
    g_ptr_array_add(place->fetches, g_strdup_printf("\\%" PRIu64, number));
}

void place_fetch_register(struct place *place, unsigned number)
{
    g_ptr_array_add(place->fetches, g_strconcat("%", arch_native()->registers[number].name, NULL));
}

char *fetch_of_parameter(const struct parameter *parameter)
{
    const struct arch *arch = arch_native();
    return parameter->on_stack
               ? g_strdup_printf("+%u(%%%s)", parameter->place, arch->registers[arch->sp].name)
               : g_strconcat("%", arch->registers[parameter->place].name, NULL);
}
