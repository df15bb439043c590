#include "syscalls.h"

#include <glib.h>

static const struct syscall_signature signatures[] = {
#include "signatures.inc"
};

static struct syscall_table tables[N_NUMBERINGS];
static struct pav_constant names[N_NUMBERINGS][G_N_ELEMENTS(signatures) + 1];

static void *fill_tables(void *unused)
{
    for (size_t numbering = 0; numbering < N_NUMBERINGS; numbering++) {
        struct syscall_table *table = &tables[numbering];
        struct pav_constant *name = names[numbering];
        table->notation = (struct pav_notation){sizeof table->notation, PAV_NOTATION_ENUM, name};
        for (size_t i = 0; i < G_N_ELEMENTS(signatures); i++) {
            int16_t number = signatures[i].numbers[numbering];
            if (number < 0)
                continue;
            table->by_number[number] = &signatures[i];
            *name++ = (struct pav_constant){signatures[i].name, number};
        }
    }
    return NULL;
}

const struct syscall_table *syscall_table(const struct platform *platform)
{
    static const struct syscall_table empty = {
        .notation = {sizeof empty.notation, PAV_NOTATION_ENUM}};
    static GOnce once = G_ONCE_INIT;
    g_once(&once, fill_tables, NULL);
    return platform->numbering < N_NUMBERINGS ? &tables[platform->numbering] : &empty;
}
