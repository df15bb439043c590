#include "common/probes/releases.h"

#include <string.h>

struct watch {
    struct probed_file *file; /* What was there last. */
    bool is_new;              /* That has not been read yet. */
    bool is_linked;           /* The program loads it, and no rule names it by its path. */
};

struct releases {
    GPtrArray *program;
    GPtrArray *watches;
};

static void watch_free(gpointer data)
{
    struct watch *watch = data;
    probed_file_unref(watch->file);
    g_free(watch);
}

struct releases *releases_new(void)
{
    struct releases *releases = g_new(struct releases, 1);
    *releases = (struct releases){probed_files_new(), g_ptr_array_new_with_free_func(watch_free)};
    return releases;
}

void releases_free(struct releases *releases)
{
    g_ptr_array_unref(releases->program);
    g_ptr_array_unref(releases->watches);
    g_free(releases);
}

static struct watch *find_watch(const struct releases *releases, const char *origin)
{
    for (guint i = 0; i < releases->watches->len; i++) {
        struct watch *watch = releases->watches->pdata[i];
        if (g_str_equal(watch->file->origin, origin))
            return watch;
    }
    return NULL;
}

static struct watch *set_watch(struct releases *releases, struct probed_file *file)
{
    struct watch *watch = find_watch(releases, file->origin);
    if (!watch)
        g_ptr_array_add(releases->watches, watch = g_new0(struct watch, 1));
    /* A pinned file is an old release, which says nothing of what is at its origin. */
    file = file->pin >= 0 ? probed_file_new(file->origin, file->origin) : probed_file_ref(file);
    g_clear_pointer(&watch->file, probed_file_unref);
    watch->file = file;
    watch->is_linked |= g_ptr_array_find(releases->program, file, NULL);
    return watch;
}

void releases_set_program(struct releases *releases, GPtrArray *files)
{
    if (files->len == 0) {
        g_ptr_array_unref(files);
        return;
    }
    g_ptr_array_unref(releases->program);
    releases->program = files;
    /* Its next release may have a function that this one lacks, or leaves to a library. */
    releases_watch(releases, files->pdata[0]);
}

void releases_watch(struct releases *releases, struct probed_file *file)
{
    set_watch(releases, file);
}

void releases_invalidate(struct releases *releases, struct probed_file *file)
{
    set_watch(releases, file)->is_new = true;
}

void releases_forget(struct releases *releases, const struct probed_file *file)
{
    struct watch *watch = find_watch(releases, file->origin);
    struct file_version there = file_version_at(file->origin);
    if (watch && watch->is_linked && file_is_same(&there, &file->version))
        g_ptr_array_remove(releases->watches, watch);
}

void releases_note_mapping(struct releases *releases, int32_t pid,
                           const struct pav_mapping *mapping)
{
    g_autofree char *stem = file_stem(mapping->path);
    bool is_namesake = false;
    for (guint i = 0; i < releases->watches->len; i++) {
        const struct watch *watch = releases->watches->pdata[i];
        if (!watch->is_linked || !g_str_equal(watch->file->stem, stem))
            continue;
        if (watch->file->version.inode == mapping->inode)
            return;
        is_namesake = true;
    }
    if (!is_namesake)
        return;
    g_autoptr(ProbedFile) file = probed_file_of_mapping(pid, mapping);
    const struct watch *known = find_watch(releases, file->origin);
    if (known && file_is_same(&known->file->version, &file->version))
        return;
    struct watch *watch = set_watch(releases, file);
    watch->is_new = watch->is_linked = true;
}

static bool has_successor(const struct releases *releases, guint index)
{
    struct watch **all = (struct watch **)releases->watches->pdata;
    for (guint i = index + 1; i < releases->watches->len; i++)
        if (all[index]->is_linked && g_str_equal(all[i]->file->stem, all[index]->file->stem))
            return true;
    return false;
}

/* NULL unless there is something new. */
static struct probed_file *look(const struct watch *watch, const struct file_version *there)
{
    const struct probed_file *last = watch->file;
    /* What a process has mapped may be within reach of that process only. */
    if (watch->is_new && g_str_has_prefix(last->path, "/proc/") &&
        file_version_at(last->path).inode)
        return probed_file_new(last->path, last->origin);
    bool is_known = !watch->is_new && file_is_same(there, &last->version) &&
                    file_is_unchanged(there, &last->version);
    return there->inode && !is_known ? probed_file_new(last->origin, last->origin) : NULL;
}

GPtrArray *releases_poll(struct releases *releases)
{
    GPtrArray *fresh = probed_files_new();
    for (guint i = releases->watches->len; i-- > 0;) {
        const struct watch *watch = releases->watches->pdata[i];
        struct file_version there = file_version_at(watch->file->origin);
        struct probed_file *file = look(watch, &there);
        if (file)
            g_ptr_array_add(fresh, file);
        else if (!there.inode && has_successor(releases, i))
            g_ptr_array_remove_index(releases->watches, i);
    }
    return fresh;
}

static bool is_release_of(const struct probed_file *one, const struct probed_file *other)
{
    return g_str_equal(one->origin, other->origin) || g_str_equal(one->stem, other->stem);
}

static struct probed_file *as_it_is_now(const struct probed_file *old)
{
    return probed_file_new(file_version_at(old->origin).inode ? old->origin : old->path,
                           old->origin);
}

GPtrArray *releases_recall(const struct releases *releases, GPtrArray *old)
{
    GPtrArray *files = probed_files_new();
    g_autoptr(GPtrArray) rest = probed_files_new();
    for (guint i = 0; i < old->len; i++)
        g_ptr_array_add(rest, probed_file_ref(old->pdata[i]));
    for (guint i = 0; i < releases->program->len; i++) {
        const struct probed_file *latest = releases->program->pdata[i];
        guint at = 0;
        while (at < rest->len && !is_release_of(rest->pdata[at], latest))
            at++;
        g_ptr_array_add(files,
                        at < rest->len ? g_ptr_array_steal_index(rest, at) : as_it_is_now(latest));
    }
    g_ptr_array_extend_and_steal(files, g_steal_pointer(&rest));
    return files;
}

GPtrArray *releases_adopt(struct releases *releases, struct probed_file *file)
{
    struct watch *watch = set_watch(releases, file);
    watch->is_new = false;
    GPtrArray *files = probed_files_new();
    bool is_placed = !watch->is_linked;
    for (guint i = 0; i < releases->program->len; i++) {
        struct probed_file *old = releases->program->pdata[i];
        bool is_replaced = !is_placed && is_release_of(old, file);
        is_placed |= is_replaced;
        g_ptr_array_add(files, is_replaced ? probed_file_ref(file) : as_it_is_now(old));
    }
    return files;
}
