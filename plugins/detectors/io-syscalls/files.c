#include "files.h"

#include "syscalls.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

enum { MAX_ENTRIES = 65536 };

/* Stands for the directory in which the processes of a recording started. */
#define UNKNOWN_DIRECTORY "/?/?/?/?"

void files_init(struct files *files, bool live)
{
    *files = (struct files){
        .tracker = io_tracker_new(),
        .live = live,
        .directories = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .identities = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
}

void files_clear(struct files *files)
{
    g_clear_pointer(&files->tracker, io_tracker_free);
    g_clear_pointer(&files->directories, g_hash_table_unref);
    g_clear_pointer(&files->identities, g_hash_table_unref);
}

static void remember(GHashTable *table, void *key, void *value)
{
    if (g_hash_table_size(table) == MAX_ENTRIES)
        g_hash_table_remove_all(table);
    g_hash_table_insert(table, key, value);
}

static void apply(struct files *files, const struct io_call *call, const char *name)
{
    struct io_place place;
    io_tracker_apply(files->tracker, call, name, &place);
}

static const char *directory_of(struct files *files, int32_t pid)
{
    char *directory = g_hash_table_lookup(files->directories, GINT_TO_POINTER(pid));
    if (directory)
        return directory;
    g_autofree char *link = g_strdup_printf("/proc/%d/cwd", pid);
    directory = files->live ? g_file_read_link(link, NULL) : NULL;
    if (!directory || directory[0] != '/') {
        g_free(directory);
        directory = g_strdup(UNKNOWN_DIRECTORY);
    }
    remember(files->directories, GINT_TO_POINTER(pid), directory);
    return directory;
}

static bool identify_by_stat(const char *path, struct io_call *call)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    call->file_id = io_file_id(0, status.st_dev, status.st_ino);
    call->flags |= S_ISREG(status.st_mode) ? 0 : IO_SPECIAL;
    return true;
}

/* Returns the descriptor's name as it is now, which may be after the call; or NULL. */
static char *identify_by_proc(struct io_call *call)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/fd/%d", call->pid, (int)call->handle);
    return identify_by_stat(link, call) ? g_file_read_link(link, NULL) : NULL;
}

static uint16_t flags_of_descriptor(const struct io_call *call)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fdinfo/%d", call->pid, (int)call->handle);
    g_autofree char *text = NULL;
    const char *flags =
        g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, "flags:") : NULL;
    return flags ? syscall_open_flags(g_ascii_strtoll(flags + strlen("flags:"), NULL, 8)) : 0;
}

void files_adopt(struct files *files, const struct io_call *call)
{
    if (!files->live || io_tracker_file(files->tracker, call))
        return;
    struct io_call open = {.pid = call->pid,
                           .operation = files->complete ? IO_PIPE : IO_OPEN,
                           .handle_kind = IO_DESCRIPTOR,
                           .handle = call->handle,
                           .number = IO_UNKNOWN};
    g_autofree char *name = files->complete ? NULL : identify_by_proc(&open);
    if (name)
        open.flags |= flags_of_descriptor(call) | IO_LOSES_PLACE;
    if (name || files->complete)
        apply(files, &open, name);
}

void files_adopt_command(struct files *files, int32_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd", pid);
    g_autoptr(GDir) descriptors = g_dir_open(path, 0, NULL);
    if (!descriptors)
        return;
    struct io_call call = {.pid = pid, .handle_kind = IO_DESCRIPTOR};
    for (const char *name; (name = g_dir_read_name(descriptors));) {
        call.handle = g_ascii_strtoull(name, NULL, 10);
        files_adopt(files, &call);
    }
    files_exec(files, pid);
    directory_of(files, pid);
    files->complete = true;
}

/* The file may be gone by the time that its open is read, and is then taken to be the last one
 * that had the path. */
static void identify_by_path(struct files *files, struct io_call *call, const char *path)
{
    /* These would lead to pavcore's own descriptors. */
    bool personal = g_str_has_prefix(path, "/proc/") || g_str_has_prefix(path, "/dev/fd/") ||
                    g_str_has_prefix(path, "/dev/std");
    if (files->live && !personal && identify_by_stat(path, call)) {
        remember(files->identities, g_strdup(path),
                 g_memdup2(&call->file_id, sizeof call->file_id));
        return;
    }
    const uint64_t *known = g_hash_table_lookup(files->identities, path);
    call->file_id = known ? *known : io_path_id(0, path);
}

static const char *name_of_descriptor(struct files *files, int32_t pid, uint64_t descriptor)
{
    struct io_call call = {.pid = pid, .handle_kind = IO_DESCRIPTOR, .handle = descriptor};
    files_adopt(files, &call);
    return io_tracker_file(files->tracker, &call);
}

char *files_identify(struct files *files, struct io_call *call, int32_t directory, const char *path)
{
    bool opened = call->handle_kind == IO_DESCRIPTOR;
    if (!path)
        return files->live && opened ? identify_by_proc(call) : NULL;
    bool complete = directory == AT_FDCWD || g_path_is_absolute(path);
    const char *parent = complete ? NULL : name_of_descriptor(files, call->pid, directory);
    char *name =
        parent && strlen(parent) < PATH_MAX ? g_build_filename(parent, path, NULL) : g_strdup(path);
    if (opened && (complete || parent)) {
        g_autofree char *absolute = g_canonicalize_filename(name, directory_of(files, call->pid));
        identify_by_path(files, call, absolute);
    }
    return name;
}

void files_change_directory(struct files *files, const struct io_call *call, const char *path)
{
    if (!path && call->handle_kind == IO_DESCRIPTOR)
        path = name_of_descriptor(files, call->pid, call->handle);
    const char *old = directory_of(files, call->pid);
    if (path && strlen(old) < PATH_MAX)
        remember(files->directories, GINT_TO_POINTER(call->pid),
                 g_canonicalize_filename(path, old));
    else
        g_hash_table_remove(files->directories, GINT_TO_POINTER(call->pid));
}

void files_fork(struct files *files, int32_t parent, int32_t child)
{
    apply(files, &(struct io_call){.pid = parent, .operation = IO_FORK, .number = child}, NULL);
    remember(files->directories, GINT_TO_POINTER(child), g_strdup(directory_of(files, parent)));
}

void files_exec(struct files *files, int32_t pid)
{
    apply(files, &(struct io_call){.pid = pid, .operation = IO_EXEC}, NULL);
}

void files_exit(struct files *files, int32_t pid)
{
    apply(files, &(struct io_call){.pid = pid, .operation = IO_EXIT}, NULL);
    g_hash_table_remove(files->directories, GINT_TO_POINTER(pid));
}
