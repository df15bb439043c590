#include "recording.h"

#include "common/parse/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_FILE_SIZE = 512 << 20 };

static int compare_names(const void *a, const void *b)
{
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

static GPtrArray *list_dumps(const char *folder)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        const char *ending = strrchr(name, '.');
        if (*name != '.' && ending && g_ascii_strcasecmp(ending, ".json") == 0)
            g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
    }
    g_ptr_array_sort(paths, compare_names);
    return paths;
}

uint32_t recording_recognise(const struct pav_file *file)
{
    static const char *const shapes[] = {
        "\\{\\s*\"__meta__\"\\s*:",
        "\\{\\s*\"[^\"]*\"\\s*:\\s*\\{(?=.*\"msg\"\\s*:)(?=.*\"tstart\"\\s*:)",
        "\\{\\s*\"[0-9a-f]{32}\"\\s*:\\s*\\{",
        "\\{\\s*(\"[0-9a-f]*\"?:?\\s*)?$", /* A dump that was cut off at its start. */
        "\\{.*\"traceEvents\"\\s*:\\s*\\[",
        "\\[\\s*\\{(?=.*\"ph\"\\s*:)(?=.*\"(ts|pid)\"\\s*:)",
    };
    if (file->directory) {
        g_autoptr(GPtrArray) dumps = list_dumps(file->name);
        return dumps->len > 0 ? 60 : 0;
    }
    const char *head = (const char *)file->head;
    head += strspn(head, "\xef\xbb\xbf \t\r\n");
    for (size_t i = 0; i < G_N_ELEMENTS(shapes) && (*head == '{' || *head == '['); i++)
        if (g_regex_match_simple(shapes[i], head, G_REGEX_RAW | G_REGEX_DOTALL | G_REGEX_ANCHORED,
                                 0))
            return 100;
    /* With other text before it, the complaint should still be about a dump, not about a table. */
    bool holds_dump =
        *head != '{' &&
        g_regex_match_simple("\"[0-9a-f]{32}\": \\{\\s*\"parent\":", head, G_REGEX_RAW, 0);
    return holds_dump ? 30 : 0;
}

int32_t recording_list(struct pav_instance *self, const struct pav_file *file, GArray *recordings)
{
    if (file->directory) {
        g_autoptr(GPtrArray) paths = list_dumps(file->name);
        for (guint i = 0; i < paths->len; i++)
            g_array_append_vals(recordings, &(struct recording){g_strdup(paths->pdata[i]), -1}, 1);
        return PAV_OK;
    }
    struct recording recording = {.fd = file->fd, .owns_fd = !file->regular};
    if (recording.owns_fd && (recording.fd = spool_file(self, file, MAX_FILE_SIZE + 1)) < 0)
        return PAV_ERROR;
    recording.name = g_strdup(file->name);
    g_array_append_val(recordings, recording);
    return PAV_OK;
}

static char *describe_errno(void)
{
    return g_strdup_printf("cannot read it: %s", g_strerror(errno));
}

static char *read_whole(int fd, char **text, size_t *length)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return describe_errno();
    if (!S_ISREG(status.st_mode))
        return g_strdup("it is not a regular file");
    if (status.st_size > MAX_FILE_SIZE)
        return g_strdup_printf("it is over %d MiB; record fewer spans", MAX_FILE_SIZE >> 20);
    *text = g_malloc0(status.st_size + 2);
    ssize_t size = pread(fd, *text, status.st_size, 0);
    *length = MAX(size, 0);
    return size < 0 ? describe_errno() : NULL;
}

char *recording_read(const struct recording *recording, char **text, size_t *length)
{
    if (recording->fd >= 0)
        return read_whole(recording->fd, text, length);
    int fd = open(recording->name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return describe_errno();
    char *problem = read_whole(fd, text, length);
    close(fd);
    return problem;
}

void recording_clear(void *pointer)
{
    struct recording *recording = pointer;
    g_free(recording->name);
    if (recording->owns_fd)
        close(recording->fd);
}
