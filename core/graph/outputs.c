#include "graph/outputs.h"

#include "base/message.h"
#include "graph/files.h"
#include "output/claims.h"
#include "output/output.h"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

/* The target may link it, or load it later. */
static bool is_binary(const char *path)
{
    char magic[SELFMAG];
    int fd = g_file_test(path, G_FILE_TEST_IS_REGULAR)
                 ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)
                 : -1;
    bool is_elf =
        fd >= 0 && read(fd, magic, SELFMAG) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0;
    if (fd >= 0)
        close(fd);
    return is_elf;
}

bool graph_claim_output(struct graph *graph, const char *writer, const char *path, uint32_t flags,
                        GError **error)
{
    if (!pav_is_standard_output(path) && graph_reads_file(graph, path))
        return refuse(error, NULL, "this run reads %s; write to another file", path);
    if (!pav_is_standard_output(path) && is_binary(path))
        return refuse(error, NULL, "%s is a program or a library; write to another file", path);
    return claims_add(graph->claims, writer, path, flags, error);
}

int32_t host_claim_output(struct pav_instance *self, const char *path, uint32_t flags)
{
    g_autoptr(GError) error = NULL;
    if (graph_claim_output(instance_of(self)->graph, self->name, path, flags, &error) &&
        output_check_access(path, &error))
        return PAV_OK;
    return pav_fail(self, "%s", error->message);
}

int32_t host_open_output(struct pav_instance *self, const char *path, uint32_t flags)
{
    g_autoptr(GError) error = NULL;
    int fd = output_open(path, flags, &error);
    if (fd >= 0)
        return fd;
    if (!(flags & PAV_OUTPUT_OPTIONAL))
        return pav_fail(self, "%s", error->message);
    pav_log(self, PAV_LOG_WARNING, "%s", error->message);
    return PAV_ERROR;
}

int64_t host_write_output(struct pav_instance *self, int32_t fd, const void *data, uint64_t size)
{
    return output_write(fd, data, size);
}
