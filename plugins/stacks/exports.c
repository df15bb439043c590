#include "stacks/exports.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/symbols/binary-private.h"
#include "common/symbols/process.h"
#include "stacks/memory-copy.h"
#include "stacks/module.h"

struct exports {
    int fd;
    struct binary *binary;
    uint64_t bias;
};

static int open_file(const struct region *region, int32_t pid)
{
    struct pav_mapping mapping = region_mapping(region);
    int kept = region->module->fd;
    int fd =
        kept >= 0 ? fcntl(kept, F_DUPFD_CLOEXEC, 0) : process_open_mapped_file(pid, &mapping, NULL);
    return fd >= 0 ? fd : memory_copy_binary(pid, &mapping);
}

/* A mapping starts at a page, and so perhaps before its segment. */
static bool find_bias(const struct binary *binary, const struct region *region, uint64_t *bias)
{
    for (guint i = 0; i < binary->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(binary->segments, GElf_Phdr, i);
        if (segment->p_flags & PF_X && region->offset < segment->p_offset + segment->p_filesz &&
            segment->p_offset < region->offset + (region->end - region->start)) {
            *bias = region->start - region->offset + segment->p_offset - segment->p_vaddr;
            return true;
        }
    }
    return false;
}

struct exports *exports_open(const struct region *region, int32_t pid)
{
    int fd = region->module->is_file ? open_file(region, pid) : -1;
    if (fd < 0)
        return NULL;
    struct exports *exports = g_new(struct exports, 1);
    *exports = (struct exports){fd, binary_open_fd(fd, region->module->path, NULL, NULL)};
    if (!exports->binary || !find_bias(exports->binary, region, &exports->bias))
        g_clear_pointer(&exports, exports_close);
    return exports;
}

void exports_close(struct exports *exports)
{
    if (!exports)
        return;
    binary_free(exports->binary);
    close(exports->fd);
    g_free(exports);
}

uint64_t exports_bias(const struct exports *exports)
{
    return exports->bias;
}

uint64_t exports_find(const struct exports *exports, const char *name)
{
    uint64_t address = exports ? binary_find_export(exports->binary, name) : 0;
    return address ? address + exports->bias : 0;
}
