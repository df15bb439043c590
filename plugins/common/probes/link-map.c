#include "common/probes/link-map.h"

#include <elf.h>
#include <fcntl.h>
#include <link.h>
#include <stdbool.h>
#include <unistd.h>

#include "common/symbols/process.h"

/* The process may change, or have damaged, whatever is read. */
enum { MAX_ENTRIES = 16384 };

static bool peek(int memory, uint64_t address, void *into, size_t size)
{
    return address && pread(memory, into, size, (off_t)address) == (ssize_t)size;
}

static uint64_t auxiliary_value(int32_t tid, uint64_t type)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/auxv", tid);
    g_autofree Elf64_auxv_t *entries = NULL;
    gsize size = 0;
    g_file_get_contents(path, (char **)&entries, &size, NULL);
    for (size_t i = 0; i < size / sizeof *entries; i++)
        if (entries[i].a_type == type)
            return entries[i].a_un.a_val;
    return 0;
}

static uint64_t find_dynamic_section(int memory, int32_t tid)
{
    uint64_t headers = auxiliary_value(tid, AT_PHDR), count = auxiliary_value(tid, AT_PHNUM);
    uint64_t bias = 0;
    Elf64_Phdr header;
    for (uint64_t i = 0; i < MIN(count, MAX_ENTRIES) &&
                         peek(memory, headers + i * sizeof header, &header, sizeof header);
         i++) {
        if (header.p_type == PT_PHDR)
            bias = headers - header.p_vaddr;
        if (header.p_type == PT_DYNAMIC)
            return bias + header.p_vaddr;
    }
    return 0;
}

static uint64_t find_first_module(int memory, int32_t tid)
{
    uint64_t section = find_dynamic_section(memory, tid);
    Elf64_Dyn entry;
    struct r_debug debug;
    for (size_t i = 0;
         i < MAX_ENTRIES && peek(memory, section + i * sizeof entry, &entry, sizeof entry) &&
         entry.d_tag != DT_NULL;
         i++)
        if (entry.d_tag == DT_DEBUG && peek(memory, entry.d_un.d_ptr, &debug, sizeof debug))
            return (uintptr_t)debug.r_map;
    return 0;
}

GArray *link_map_read(int32_t pid)
{
    GArray *modules = g_array_new(FALSE, FALSE, sizeof(struct loaded_module));
    int32_t tid = process_live_thread(pid);
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", tid);
    int memory = open(path, O_RDONLY | O_CLOEXEC);
    if (memory < 0)
        return modules;
    struct link_map link;
    for (uint64_t next = find_first_module(memory, tid);
         modules->len < MAX_ENTRIES && peek(memory, next, &link, sizeof link);
         next = (uintptr_t)link.l_next) {
        struct loaded_module module = {link.l_addr, (uintptr_t)link.l_ld};
        g_array_append_val(modules, module);
    }
    close(memory);
    return modules;
}
