#include "folder.h"

#include <errno.h>
#include <fcntl.h>
#include <pavcore/helpers.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* Only files with such names are ever removed. */
#define STEM_PATTERN "pavcore-[0-9]*T[0-9]*Z-*"
#define UNFINISHED_PREFIX "."
#define UNFINISHED_SUFFIX ".part"

enum {
    WORTH_A_WRITE = 256 * 1024,
    MAX_DETECTOR_LENGTH = 64,
    MAX_GIVEN = 1024,
    ABANDONED_AFTER = 600 /* seconds */
};

static const char *const suffixes[] = {SNAPSHOT_RECORDING_SUFFIX, SNAPSHOT_PAGE_SUFFIX};

struct draft {
    const struct folder *folder;
    char *stem;
    GPtrArray *suffixes; /* Of the files so far. */
    int fd;
    GByteArray *buffer;
    uint64_t reserved;
    bool has_failed;
    bool made_folder;
};

int32_t folder_init(struct folder *folder, struct pav_instance *self)
{
    *folder = (struct folder){self, g_canonicalize_filename(pav_option_text(self, "folder"), NULL),
                              (uint64_t)pav_option_int(self, "budget"),
                              g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    if (g_file_test(folder->path, G_FILE_TEST_IS_DIR)) {
        g_autofree char *example = g_build_filename(folder->path, ".pavcore", NULL);
        return self->host->claim_output(self, example, PAV_OUTPUT_APPEND);
    }
    if (g_file_test(folder->path, G_FILE_TEST_EXISTS))
        return pav_fail_option(self, "folder", "%s is a file; name a folder", folder->path);
    return self->host->claim_output(self, folder->path, PAV_OUTPUT_APPEND);
}

void folder_clear(struct folder *folder)
{
    g_clear_pointer(&folder->path, g_free);
    g_clear_pointer(&folder->given, g_hash_table_unref);
}

/* ---- The budget ------------------------------------------------------------------------------ */

struct stored {
    char *stem;
    uint64_t size;
    struct timespec written;
};

static char *path_of(const struct folder *folder, const char *stem, const char *suffix)
{
    return g_strconcat(folder->path, "/", stem, suffix, NULL);
}

static bool stat_file(const char *path, struct stat *status)
{
    return lstat(path, status) == 0 && S_ISREG(status->st_mode);
}

static void note_file(GArray *stored, const struct folder *folder, const char *name)
{
    struct stat status;
    g_autofree char *path = path_of(folder, name, "");
    /* What a pavcore that was killed has left behind. */
    if (pav_name_matches(UNFINISHED_PREFIX STEM_PATTERN UNFINISHED_SUFFIX, name) &&
        stat_file(path, &status) && time(NULL) - status.st_mtime > ABANDONED_AFTER)
        unlink(path);
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        if (!pav_name_matches(STEM_PATTERN, name) || !g_str_has_suffix(name, suffixes[i]) ||
            !stat_file(path, &status))
            continue;
        struct stored file = {g_strndup(name, strlen(name) - strlen(suffixes[i])), status.st_size,
                              status.st_mtim};
        g_array_append_val(stored, file);
    }
}

static void clear_stored(void *file)
{
    g_free(((struct stored *)file)->stem);
}

static int compare_ages(const void *one, const void *other)
{
    const struct stored *a = one, *b = other;
    if (a->written.tv_sec != b->written.tv_sec)
        return a->written.tv_sec < b->written.tv_sec ? -1 : 1;
    if (a->written.tv_nsec != b->written.tv_nsec)
        return a->written.tv_nsec < b->written.tv_nsec ? -1 : 1;
    return strcmp(a->stem, b->stem);
}

/* Returns the bytes that this frees. */
static uint64_t remove_snapshot(const struct folder *folder, const char *stem)
{
    uint64_t freed = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        struct stat status;
        g_autofree char *path = path_of(folder, stem, suffixes[i]);
        if (stat_file(path, &status) && unlink(path) == 0)
            freed += status.st_size;
    }
    if (freed > 0)
        pav_count(folder->self->host->counter(folder->self, "removed"), 1);
    return freed;
}

static bool make_room(const struct folder *folder, uint64_t size)
{
    g_autoptr(GArray) stored = g_array_new(FALSE, FALSE, sizeof(struct stored));
    g_array_set_clear_func(stored, clear_stored);
    g_autoptr(GDir) listing = g_dir_open(folder->path, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));)
        note_file(stored, folder, name);
    g_array_sort(stored, compare_ages);

    uint64_t used = 0;
    for (guint i = 0; i < stored->len; i++)
        used += g_array_index(stored, struct stored, i).size;
    for (guint i = 0; i < stored->len && used + size > folder->budget; i++) {
        uint64_t freed = remove_snapshot(folder, g_array_index(stored, struct stored, i).stem);
        used -= MIN(used, freed);
    }
    return used + size <= folder->budget;
}

/* ---- Drafts ---------------------------------------------------------------------------------- */

G_GNUC_PRINTF(2, 3) static void give_up(struct draft *draft, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!draft->has_failed)
        pav_log(draft->folder->self, PAV_LOG_WARNING, "no snapshot was written to %s: %s",
                draft->folder->path, cause);
    draft->has_failed = true;
}

static void give_up_for(struct draft *draft, int cause)
{
    give_up(draft, "%s%s", g_strerror(cause),
            cause == ENOSPC || cause == EDQUOT ? "; free some space, or lower its budget" : "");
}

static char *unfinished_path(const struct draft *draft, const char *suffix)
{
    g_autofree char *name =
        g_strdup_printf(UNFINISHED_PREFIX "%s.%d%s", draft->stem, getpid(), suffix);
    return path_of(draft->folder, name, UNFINISHED_SUFFIX);
}

static bool is_taken(const struct folder *folder, const char *stem)
{
    struct stat status;
    g_autofree char *path = path_of(folder, stem, SNAPSHOT_RECORDING_SUFFIX);
    return lstat(path, &status) == 0;
}

/* The name of a snapshot that has been removed is not used again: an alert may still hold it. */
static char *choose_stem(struct folder *folder, int64_t unix_time, const char *detector)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(unix_time / PAV_SECOND);
    g_autofree char *stamp = g_date_time_format(time, "%Y%m%dT%H%M%SZ");
    g_autofree char *name = g_strndup(detector, MAX_DETECTOR_LENGTH);
    g_strcanon(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "-", '_');
    char *base = g_strdup_printf("pavcore-%s-%s", stamp, name), *stem = NULL;
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(folder->given, base));
    do {
        g_free(stem);
        stem = ++number == 1 ? g_strdup(base) : g_strdup_printf("%s.%u", base, number);
    } while (is_taken(folder, stem));
    if (g_hash_table_size(folder->given) == MAX_GIVEN)
        g_hash_table_remove_all(folder->given);
    g_hash_table_insert(folder->given, base, GUINT_TO_POINTER(number));
    return stem;
}

struct draft *draft_new(struct folder *folder, int64_t unix_time, const char *detector)
{
    struct draft draft = {folder,
                          choose_stem(folder, unix_time, detector),
                          g_ptr_array_new(),
                          -1,
                          g_byte_array_new(),
                          .made_folder = mkdir(folder->path, 0777) == 0};
    return g_memdup2(&draft, sizeof draft);
}

static void flush(struct draft *draft)
{
    struct pav_instance *self = draft->folder->self;
    GByteArray *buffer = draft->buffer;
    for (size_t done = 0; done < buffer->len && !draft->has_failed;) {
        int64_t size =
            self->host->write_output(self, draft->fd, buffer->data + done, buffer->len - done);
        if (size < 0)
            give_up_for(draft, (int)-size);
        done += MAX(size, 0);
    }
    g_byte_array_set_size(buffer, 0);
}

static void end_file(struct draft *draft)
{
    if (draft->fd < 0)
        return;
    flush(draft);
    if (!draft->has_failed && fdatasync(draft->fd) != 0)
        give_up_for(draft, errno);
    close(draft->fd);
    draft->fd = -1;
}

/* Under sudo the core gives a new file to the user, who should be able to remove it too. */
static void hand_over_folder(struct draft *draft)
{
    struct stat file;
    if (draft->made_folder && fstat(draft->fd, &file) == 0 && file.st_uid != geteuid())
        (void)!lchown(draft->folder->path, file.st_uid, file.st_gid);
    draft->made_folder = false;
}

void draft_begin_file(struct draft *draft, const char *suffix)
{
    struct pav_instance *self = draft->folder->self;
    end_file(draft);
    if (draft->has_failed)
        return;
    g_autofree char *path = unfinished_path(draft, suffix);
    draft->fd = self->host->open_output(self, path, PAV_OUTPUT_PRIVATE | PAV_OUTPUT_OPTIONAL);
    draft->has_failed = draft->fd < 0;
    if (draft->has_failed)
        return;
    g_ptr_array_add(draft->suffixes, (void *)suffix);
    hand_over_folder(draft);
}

bool draft_reserve(struct draft *draft, uint64_t size)
{
    const struct folder *folder = draft->folder;
    draft->reserved += size;
    if (draft->has_failed ||
        (draft->reserved <= folder->budget && make_room(folder, draft->reserved)))
        return !draft->has_failed;
    char needed[PAV_NUMBER_TEXT];
    struct pav_value bytes = pav_uint(draft->reserved);
    give_up(draft, "it needs at least %s; raise %s.budget, or lower %s.before",
            pav_number_format(&bytes, "B", needed), folder->self->name, folder->self->name);
    return false;
}

void draft_write(struct draft *draft, const void *data, size_t size)
{
    if (draft->has_failed)
        return;
    g_byte_array_append(draft->buffer, data, (guint)size);
    if (draft->buffer->len >= WORTH_A_WRITE)
        flush(draft);
}

char *draft_publish(struct draft *draft)
{
    end_file(draft);
    for (guint i = 0; i < draft->suffixes->len; i++) {
        g_autofree char *hidden = unfinished_path(draft, draft->suffixes->pdata[i]);
        g_autofree char *path = path_of(draft->folder, draft->stem, draft->suffixes->pdata[i]);
        if (!draft->has_failed && rename(hidden, path) != 0) {
            give_up_for(draft, errno);
            remove_snapshot(draft->folder, draft->stem);
        }
        if (draft->has_failed)
            unlink(hidden);
    }
    char *path = draft->has_failed ? NULL : path_of(draft->folder, draft->stem, "");
    g_free(draft->stem);
    g_ptr_array_unref(draft->suffixes);
    g_byte_array_unref(draft->buffer);
    g_free(draft);
    return path;
}
