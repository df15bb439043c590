#include "base/message.h"

#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#define CLEAR_REST_OF_LINE "\033[K"

enum { MAX_KEPT_MESSAGES = 100 };

static atomic_bool progress_is_shown;

static struct {
    GMutex lock;
    char *texts[MAX_KEPT_MESSAGES];
    uint32_t levels[MAX_KEPT_MESSAGES];
    size_t count;
    bool overflowed;
} kept;

void set_error(GError **error, const char *place, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *text = g_strdup_vprintf(format, values);
    va_end(values);
    g_set_error(error, g_quark_from_static_string("pavcore"), 0, "%s%s%s", place ? place : "",
                place ? ": " : "", text);
}

bool prefix_error(GError **error, const char *place, const char *origin)
{
    if (origin)
        g_prefix_error(error, "%s: ", origin);
    if (place)
        g_prefix_error(error, "%s: ", place);
    return false;
}

const char *suggest(struct pool *pool, const char *word, const GPtrArray *names, const char *plural)
{
    enum { MOST_LISTED = 30 };
    struct pav_guess guess = {.word = word};
    g_autoptr(GString) list = g_string_new(NULL);
    FOR_EACH (const char, name, names) {
        pav_guess_offer(&guess, name);
        if (name_index <= MOST_LISTED)
            g_string_append_printf(list, "%s%s", name_index > 0 ? ", " : "",
                                   name_index < MOST_LISTED ? name : "...");
    }
    if (names->len == 0)
        return pool_format(pool, "; there are no %s", plural);
    if (!guess.best)
        return pool_format(pool, "; the %s are: %s", plural, list->str);
    return pool_format(pool, "; did you mean \"%s\"? The %s are: %s", guess.best, plural,
                       list->str);
}

static void write_line(FILE *stream, const char *prefix, const char *text)
{
    g_autofree char *printable = pav_text_printable(text, strlen(text), true);
    /* Indented, a line break in a name cannot pass for a message of its own. */
    g_autoptr(GString) lines = g_string_new(printable);
    if (*prefix)
        g_string_replace(lines, "\n", "\n  ", 0);
    fprintf(stream, "%s%s\n", prefix, lines->str);
}

static const char *prefix_for(uint32_t level)
{
    const char *no_color = g_getenv("NO_COLOR");
    bool colour = isatty(STDERR_FILENO) && !(no_color && *no_color);
    switch (level) {
    case PAV_LOG_ERROR:
        return colour ? "pavcore: \033[1;31merror:\033[0m " : "pavcore: error: ";
    case PAV_LOG_WARNING:
        return colour ? "pavcore: \033[1;33mwarning:\033[0m " : "pavcore: warning: ";
    case PAV_LOG_SUMMARY:
        return "  ";
    default:
        return "pavcore: ";
    }
}

void keep_message(uint32_t level, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *text = g_strdup_vprintf(format, values);
    va_end(values);

    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&kept.lock);
    for (size_t i = 0; i < kept.count; i++)
        if (strcmp(kept.texts[i], text) == 0)
            return;
    if (kept.count == MAX_KEPT_MESSAGES) {
        kept.overflowed = true;
        return;
    }
    kept.levels[kept.count] = level;
    kept.texts[kept.count++] = g_steal_pointer(&text);
}

void host_each_message(struct pav_instance *self, pav_message_visitor visit, void *context)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&kept.lock);
    for (size_t i = 0; i < kept.count; i++)
        visit(context, kept.levels[i], kept.texts[i]);
    if (kept.overflowed)
        visit(context, PAV_LOG_WARNING, "later messages are only on the console");
}

void say(uint32_t level, const char *format, ...)
{
    wipe_progress();
    va_list values;
    va_start(values, format);
    g_autofree char *text = g_strdup_vprintf(format, values);
    va_end(values);
    write_line(stderr, prefix_for(level), text);
    if (level == PAV_LOG_WARNING || level == PAV_LOG_ERROR)
        keep_message(level, "%s", text);
}

void print_line(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *text = g_strdup_vprintf(format, values);
    va_end(values);
    write_line(stdout, "", text);
}

void show_progress(const char *line)
{
    if (tcgetpgrp(STDERR_FILENO) != getpgrp() || g_strcmp0(g_getenv("TERM"), "dumb") == 0)
        return;
    fprintf(stderr, "%s" CLEAR_REST_OF_LINE "\r", line);
    progress_is_shown = true;
}

void wipe_progress(void)
{
    if (atomic_exchange(&progress_is_shown, false))
        fputs(CLEAR_REST_OF_LINE, stderr);
}
