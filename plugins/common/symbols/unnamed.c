/* The functions of a stripped binary, found by their entries in .eh_frame. */
#include <inttypes.h>
#include <string.h>

#include "common/symbols/binary-private.h"
#include "common/symbols/cfi.h"

/* How an entry starts in all that today's toolchains write. libdw is asked to confirm each. */
struct frame_entry {
    uint32_t length; /* Of what follows. */
    uint32_t cie;    /* 0 if it describes no code. */
    int32_t start;   /* From this member. */
    uint32_t size;
};

static bool starts_rule(struct binary *binary, uint64_t address)
{
    struct cfi_rule *rule = cfi_rule_read(binary, address);
    bool starts = rule && cfi_rule_start(rule) == address;
    cfi_rule_free(rule);
    return starts;
}

static bool is_named(struct binary *binary, uint64_t address)
{
    const struct function *function = binary_function_at(binary, address);
    return function && (!function->unsized || function->address == address);
}

static int compare_addresses(gconstpointer a, gconstpointer b)
{
    uint64_t left = ((const struct function *)a)->address;
    uint64_t right = ((const struct function *)b)->address;
    return (left > right) - (left < right);
}

void binary_include_unnamed(struct binary *binary)
{
    struct section entries = binary_section(binary, ".eh_frame");
    /* The stubs of the procedure linkage table have entries too, but are no functions. */
    struct section text = binary_section(binary, ".text");
    g_autoptr(GArray) unnamed = g_array_new(FALSE, FALSE, sizeof(struct function));
    binary->addresses = g_string_chunk_new(4096);
    struct frame_entry entry;
    for (size_t at = 0; at + sizeof entry <= entries.size;
         at += sizeof entry.length + entry.length) {
        memcpy(&entry, entries.bytes + at, sizeof entry);
        uint64_t start =
            entries.address + at + offsetof(struct frame_entry, start) + (uint64_t)entry.start;
        if (!entry.cie || start - text.address >= text.size || is_named(binary, start) ||
            !starts_rule(binary, start))
            continue;
        g_autofree char *name = g_strdup_printf("%#" PRIx64, start);
        struct function function = {g_string_chunk_insert(binary->addresses, name), start,
                                    entry.size, .cold = binary_has_frame(binary, start)};
        g_array_append_val(unnamed, function);
    }
    if (unnamed->len == 0)
        return;
    g_array_append_vals(binary->functions, unnamed->data, unnamed->len);
    g_array_sort(binary->functions, compare_addresses);
}
