#include "collect.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOG_HEAD 8192
#define QUOTED_LINES 3

struct collector {
    struct pav_instance *self;
    const struct valgrind *valgrind;
    struct events *events;
    GPtrArray *names; /* Of the inbox's files. */
};

static const char *name_of_run(const struct collector *collector, unsigned run)
{
    return collector->valgrind->good && run == 1 ? "the good command" : "the command";
}

/* A new text; NULL if there is no such file. */
static char *read_head(const struct collector *collector, const char *name)
{
    int fd = inbox_open(&collector->valgrind->inbox, name);
    if (fd < 0)
        return NULL;
    char head[LOG_HEAD];
    ssize_t size = read(fd, head, sizeof head);
    close(fd);
    return g_strndup(head, MAX(size, 0));
}

static int64_t read_descriptor(void *fd, void *buffer, uint64_t capacity, int32_t timeout_ms)
{
    ssize_t size = read(*(int *)fd, buffer, capacity);
    return size < 0 ? -errno : size;
}

/* False if it is empty, as the last one of a process is until that ends. */
static bool emit_dump(const struct collector *collector, const char *name, struct output output)
{
    int fd = inbox_open(&collector->valgrind->inbox, name);
    if (fd < 0)
        return false;
    bool has_counts = lseek(fd, 0, SEEK_END) > 0 && lseek(fd, 0, SEEK_SET) == 0;
    if (has_counts) {
        g_autoptr(LineReader) lines = line_reader_new_from(read_descriptor, &fd);
        g_autofree char *title = g_strdup_printf("valgrind's counts of pid %u", output.pid);
        events_emit_file(collector->events, lines, title, output.run);
    }
    close(fd);
    return has_counts;
}

/* The first lines of a log, without the pid that starts each. */
static char *quote_log(const char *log)
{
    g_auto(GStrv) lines = g_strsplit(log, "\n", -1);
    GString *quote = g_string_new(NULL);
    for (unsigned i = 0, quoted = 0; lines[i] && quoted < QUOTED_LINES; i++) {
        const char *text = lines[i] + strspn(lines[i], "=-# " G_CSET_DIGITS);
        if (*text)
            g_string_append_printf(quote, "%s%s", quoted++ ? " / " : "", text);
    }
    return g_string_free(quote, FALSE);
}

static const char *remedy_for(const char *log)
{
    if (strstr(log, "debuginfo reader"))
        return "; it cannot read this debug information, so build with -gdwarf-4";
    return strstr(log, "Unrecognised instruction") ? "; build without -march=native" : "";
}

static void report_failure(const struct collector *collector, unsigned run, const char *cause)
{
    pav_log(collector->self, PAV_LOG_ERROR, "valgrind could not run %s (%s); " OTHER_ENGINE,
            name_of_run(collector, run), cause);
    collector->self->host->lose(collector->self, collector->events->time, 0);
}

/* Every process has a log. Returns how many of them left no last dump. */
static unsigned check_logs(const struct collector *collector, unsigned run, GHashTable *ended)
{
    unsigned n_killed = 0;
    struct output output;
    for (guint i = 0; i < collector->names->len; i++) {
        const char *name = collector->names->pdata[i];
        if (!output_parse_name(name, &output) || output.run != run || output.kind != OUTPUT_LOG)
            continue;
        g_autofree char *log = read_head(collector, name);
        bool has_ended = g_hash_table_contains(ended, GUINT_TO_POINTER(output.pid));
        /* At an instruction that it does not know, valgrind raises SIGILL and dumps as usual. */
        if (log &&
            (strstr(log, "Unrecognised instruction") ||
             (!has_ended && (strstr(log, "algrind: ") || strstr(log, "the 'impossible'"))))) {
            g_autofree char *quote = quote_log(log);
            g_autofree char *cause = g_strconcat(quote, remedy_for(log), NULL);
            report_failure(collector, run, cause);
            return 0;
        }
        n_killed += !has_ended;
    }
    if (n_killed == 0 && g_hash_table_size(ended) == 0)
        report_failure(collector, run, "it did not start, and any reason that it gave is above");
    return n_killed;
}

static void collect_run(const struct collector *collector, unsigned run)
{
    struct pav_instance *self = collector->self;
    g_autoptr(GHashTable) ended = g_hash_table_new(NULL, NULL);
    struct output output;
    for (guint i = 0; i < collector->names->len; i++) {
        const char *name = collector->names->pdata[i];
        if (output_parse_name(name, &output) && output.run == run && output.kind != OUTPUT_LOG &&
            emit_dump(collector, name, output) && output.kind == OUTPUT_LAST_PART)
            g_hash_table_add(ended, GUINT_TO_POINTER(output.pid));
    }
    unsigned n_killed = check_logs(collector, run, ended);
    pav_count(self->host->counter(self, "processes"), g_hash_table_size(ended));
    pav_count(self->host->counter(self, "lost-processes"), n_killed);
    if (n_killed == 0)
        return;
    bool has_nothing = g_hash_table_size(ended) == 0;
    pav_log(
        self, has_nothing ? PAV_LOG_ERROR : PAV_LOG_WARNING,
        "%u process%s of %s left no counts, as happens after SIGKILL or a change of user; end a "
        "server with SIGTERM or SIGINT. " OTHER_ENGINE,
        n_killed, n_killed == 1 ? "" : "es", name_of_run(collector, run));
    if (has_nothing)
        self->host->lose(self, collector->events->time, 0);
}

/* Returns whether the other command got its turn. */
static bool check_good_command(const struct collector *collector)
{
    struct pav_instance *self = collector->self;
    g_autofree char *text = read_head(collector, GOOD_STATUS);
    long status = text ? strtol(text, NULL, 10) : 0;
    if (status != 0)
        pav_log(self, PAV_LOG_WARNING,
                "the good command, %s, exited with status %ld, so it may not have done its work",
                collector->valgrind->good[0], status);
    if (text)
        return true;
    pav_log(self, PAV_LOG_ERROR,
            "the run was stopped before the good command had ended; a server that is ended by hand "
            "needs two runs, of which the first saves a baseline");
    self->host->lose(self, collector->events->time, 0);
    return false;
}

static int compare_names(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

void collect_outputs(const struct valgrind *valgrind, struct events *events)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) listing = g_dir_open(valgrind->inbox.folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));)
        g_ptr_array_add(names, g_strdup(name));
    g_ptr_array_sort(names, compare_names);

    struct collector collector = {valgrind->self, valgrind, events, names};
    events->time = pav_now();
    collect_run(&collector, 1);
    if (valgrind->good && check_good_command(&collector))
        collect_run(&collector, 2);
}
