#include "process.h"

#include <inttypes.h>

struct dotnet_process *dotnet_process_new(int64_t pid, const struct dotnet_method_finder *finder)
{
    struct dotnet_process *process = g_new0(struct dotnet_process, 1);
    process->pid = pid;
    process->methods = dotnet_methods_new(finder);
    return process;
}

void dotnet_process_free(struct dotnet_process *process)
{
    if (!process)
        return;
    dotnet_methods_unref(process->methods);
    g_clear_pointer(&process->others, g_hash_table_unref);
    g_free(process->program);
    g_free(process->name);
    g_free(process);
}

struct dotnet_process *dotnet_process_beside(struct dotnet_process *first, int64_t pid)
{
    enum { MOST_PROCESSES = 16384 };
    first->pid = first->pid ? first->pid : pid;
    if (!pid || pid == first->pid)
        return first;
    if (!first->others)
        first->others = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL,
                                              (GDestroyNotify)dotnet_process_free);
    struct dotnet_process *other = g_hash_table_lookup(first->others, &pid);
    if (!other && g_hash_table_size(first->others) < MOST_PROCESSES) {
        other = dotnet_process_new(pid, NULL);
        g_hash_table_insert(first->others, &other->pid, other);
    }
    return other;
}

static bool has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && g_ascii_strcasecmp(dot, extension) == 0;
}

char *dotnet_path_stem(const char *path)
{
    const char *name = path + strlen(path);
    while (name > path && name[-1] != '/' && name[-1] != '\\')
        name--;
    bool cut = has_extension(name, ".dll") || has_extension(name, ".exe");
    return g_strndup(name, strlen(name) - (cut ? strlen(".dll") : 0));
}

/* The next word, to g_free, or NULL. Double quotes group; a backslash is part of a path. */
static char *next_word(const char **line)
{
    const char *word = *line + strspn(*line, " ");
    if (!*word)
        return NULL;
    bool quoted = *word == '"';
    word += quoted;
    size_t length = strcspn(word, quoted ? "\"" : " ");
    *line = word + length + (word[length] != '\0');
    return g_strndup(word, length);
}

/* The runtime's command line is "dotnet [OPTIONS] App.dll" or "App App.dll". On Linux it does not
 * quote paths that have spaces, so the host need not be the first word. */
static char *application_of(const char *command_line)
{
    g_autoptr(GHashTable) earlier = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (;;) {
        g_autofree char *word = next_word(&command_line);
        if (!word)
            return NULL;
        g_autofree char *stem = dotnet_path_stem(word);
        if (has_extension(word, ".dll") &&
            (g_hash_table_contains(earlier, "dotnet") || g_hash_table_contains(earlier, stem)))
            return g_steal_pointer(&stem);
        g_hash_table_add(earlier, g_steal_pointer(&stem));
    }
}

void dotnet_process_set_command(struct dotnet_process *process, const char *program,
                                const char *command_line)
{
    const char *rest = command_line;
    g_autofree char *path = program ? g_strdup(program) : next_word(&rest);
    if (!path || process->program)
        return;
    char *application = application_of(command_line);
    process->program = dotnet_path_stem(path);
    process->name = application ? application : g_strdup(process->program);
}

bool dotnet_process_is_selected(const struct dotnet_process *process, const struct pav_run *run)
{
    if (run->target != PAV_TARGET_PROCESS)
        return true;
    if (!run->process_name)
        return process->pid == run->pid;
    /* Case is ignored because Windows ignores it. */
    g_autofree char *wanted = dotnet_path_stem(run->process_name);
    return process->program && (g_ascii_strcasecmp(wanted, process->name) == 0 ||
                                g_ascii_strcasecmp(wanted, process->program) == 0);
}

void dotnet_process_list(const struct dotnet_process *process, GString *list)
{
    if (list->len > 0)
        g_string_append(list, ", ");
    if (process->name)
        g_string_append_printf(list, "%s (pid %" PRId64 ")", process->name, process->pid);
    else
        g_string_append_printf(list, "pid %" PRId64, process->pid);
}

int32_t dotnet_fail_selection(struct pav_instance *self, const GString *list)
{
    const struct pav_run *run = self->run;
    g_autofree char *wanted = run->process_name ? g_strdup_printf("called %s", run->process_name)
                                                : g_strdup_printf("with pid %d", run->pid);
    return pav_fail(self, "no .NET process %s was recorded; the recording has %s", wanted,
                    list->len > 0 ? list->str : "none at all");
}
