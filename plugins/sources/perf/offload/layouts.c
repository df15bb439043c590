#include "layouts.h"

#include <bpf/btf.h>

#include "common/tracepoints/texts.h"
#include "formats.h"

/* Only the main thread plans and starts. */
static struct btf *kernel;

/* Looks into members without a name too. Adds the member's place to `bit_offset`. */
static const struct btf_member *find_member(const struct btf_type **owner, const char *name,
                                            uint32_t *bit_offset)
{
    const struct btf_type *type = *owner;
    for (uint32_t i = 0; type && btf_is_composite(type) && i < btf_vlen(type); i++) {
        const struct btf_member *member = &btf_members(type)[i];
        uint32_t offset = *bit_offset + btf_member_bit_offset(type, i);
        *owner = type;
        if (!member->name_off) {
            *owner = btf__type_by_id(kernel, btf__resolve_type(kernel, member->type));
            member = find_member(owner, name, &offset);
        } else if (!g_str_equal(btf__name_by_offset(kernel, member->name_off), name)) {
            member = NULL;
        }
        if (member) {
            *bit_offset = offset;
            return member;
        }
    }
    return NULL;
}

static bool describe(const struct btf_type *type, uint32_t bit_offset, uint32_t n_bits,
                     struct member_layout *layout)
{
    if (!type || !(btf_is_int(type) || btf_is_any_enum(type) || btf_is_ptr(type)))
        return false;
    uint32_t size = btf_is_ptr(type) ? WORD : type->size, unit = CHAR_BIT * size;
    uint32_t low_bit = n_bits ? bit_offset % unit : 0;
    *layout = (struct member_layout){
        .offset = (bit_offset - low_bit) / CHAR_BIT,
        .size = size,
        .is_signed = btf_is_int(type) ? btf_int_encoding(type) & BTF_INT_SIGNED : btf_kflag(type),
        .is_pointer = btf_is_ptr(type),
        .low_bit = low_bit,
        .n_bits = n_bits};
    return size <= WORD && low_bit + n_bits <= unit;
}

bool layouts_find(const char *structure, const char *path, struct member_layout *layout)
{
    if (!kernel && !(kernel = btf__load_vmlinux_btf()))
        return false;
    int32_t id = btf__find_by_name_kind(kernel, structure, BTF_KIND_STRUCT);
    const struct btf_type *type = id < 0 ? NULL : btf__type_by_id(kernel, id);
    uint32_t bit_offset = 0, n_bits = 0;
    g_auto(GStrv) names = g_strsplit(path, ".", 0);
    for (char **name = names; *name; name++) {
        const struct btf_member *member = find_member(&type, *name, &bit_offset);
        if (!member)
            return false;
        n_bits = btf_member_bitfield_size(type, member - btf_members(type));
        type = btf__type_by_id(kernel, btf__resolve_type(kernel, member->type));
    }
    return describe(type, bit_offset, n_bits, layout);
}

void layouts_forget(void)
{
    g_clear_pointer(&kernel, btf__free);
}

/* ---- Fields ---------------------------------------------------------------------------------- */

/* A word before it says whether it has been read. */
static void add_member(struct tracepoint *tracepoint, const char *word, uint32_t argument,
                       struct member_layout layout)
{
    uint32_t start = whole_words(tracepoint_fixed_size(tracepoint));
    struct tracepoint_field *field = tracepoint_add_field(
        tracepoint, "member __member", start + WORD, layout.size, layout.is_signed);
    if (!field)
        return;
    g_free((char *)field->declared.name);
    field->declared.name = g_strdup(word);
    field->declared.flags = PAV_FIELD_PRIVATE | (layout.is_pointer ? PAV_FIELD_HEX : 0);
    field->pointee = (struct pointee){.pointer = argument + 1, .offset = layout.offset};
    field->pointers_offset = start;
    field->n_pointers = 1;
    field->low_bit = layout.low_bit;
    field->n_bits = layout.n_bits;
}

void layouts_add_members(struct tracepoint *tracepoint, struct pav_instance *self)
{
    const char *word;
    for (uint32_t i = 0; (word = self->host->mention(self, i)); i++) {
        const char *arrow = strstr(word, "->");
        g_autofree char *name = arrow ? g_strndup(word, arrow - word) : NULL;
        int32_t argument = name ? tracepoint_find_field(tracepoint, name) : -1;
        const char *structure = argument < 0 ? NULL : tracepoint->fields[argument].structure;
        struct member_layout layout;
        if (structure && layouts_find(structure, arrow + strlen("->"), &layout))
            add_member(tracepoint, word, argument, layout);
    }
}
