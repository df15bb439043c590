#include "targets.h"

#include "common/probes/usdt-notes.h"

#include <elf.h>

/* The section .note.stapsdt of any binary that a target maps. */
void fuzz_usdt(const char *path)
{
    g_autofree char *notes = NULL;
    gsize size = 0;
    g_file_get_contents(path, &notes, &size, NULL);
    g_autoptr(GArray) sites = usdt_read_notes((const uint8_t *)notes, size, 0);
    for (guint i = 0; i < sites->len; i++) {
        const char *arguments = g_array_index(sites, struct usdt_site, i).arguments;
        g_array_unref(usdt_read_operands(arguments, arch_by_machine(EM_X86_64)));
        g_array_unref(usdt_read_operands(arguments, arch_by_machine(EM_AARCH64)));
    }
}
