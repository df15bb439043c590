/* The count is among the JVM's performance counters, which jstat reads too. */
#include "stacks/runtimes/hotspot/unloads.h"

#include <pavcore/helpers.h>

#define COUNTER_NAME "java.cls.unloadedClasses"

enum { MAX_SIZE = 1 << 20 };
/* The format is fixed, since other programs read it. */
enum { FIRST_ENTRY = 24, ENTRY_SIZE = 0, ENTRY_NAME = 4, ENTRY_DATA = 16 };

static uint32_t number_at(struct cursor bytes, uint64_t offset)
{
    cursor_take(&bytes, offset);
    return cursor_u32(&bytes);
}

static uint64_t find_counter(struct vm *vm)
{
    uint64_t start = vm_read_global(vm, VM_COUNTERS_START);
    uint64_t size = vm_read_global(vm, VM_COUNTERS_END) - start;
    if (!start || size == 0 || size > MAX_SIZE)
        return 0;
    g_autofree uint8_t *bytes = g_malloc0(size);
    struct cursor rest = cursor_over(bytes, vm_read(vm, start, bytes, size) ? size : 0);
    for (uint32_t step = number_at(rest, FIRST_ENTRY); step && cursor_take(&rest, step);
         step = number_at(rest, ENTRY_SIZE)) {
        struct cursor name = rest;
        cursor_take(&name, number_at(rest, ENTRY_NAME));
        if (g_strcmp0(cursor_text(&name), COUNTER_NAME) == 0)
            return start + (uint64_t)(rest.at - bytes) + number_at(rest, ENTRY_DATA);
    }
    return 0;
}

uint64_t unloads_read(struct unloads *unloads)
{
    if (!unloads->counter && pav_now() >= unloads->next_search) {
        unloads->counter = find_counter(unloads->vm);
        unloads->next_search = pav_now() + 100 * PAV_MILLISECOND;
    }
    uint64_t count;
    return unloads->counter && vm_read(unloads->vm, unloads->counter, &count, sizeof count)
               ? count
               : UNLOADS_UNKNOWN;
}
