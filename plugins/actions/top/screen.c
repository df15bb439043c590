#include "screen.h"

#include "common/output/console.h"

#include <sys/ioctl.h>
#include <unistd.h>

#define DOWN_OR_SCROLL "\033D" /* Unlike a line feed, it keeps the column. */
#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"
#define END_STYLE "\033[0m"

struct panel {
    char *name;
    GString *text;
};

static GMutex lock;
static GList *panels;
static guint most_panels; /* So that the last tables are no taller than those before. */

bool screen_is_usable(void)
{
    pid_t foreground = tcgetpgrp(STDOUT_FILENO);
    return isatty(STDOUT_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0 &&
           (foreground <= 0 || foreground == getpgrp());
}

static int compare_panels(const void *one, const void *other)
{
    return strverscmp(((const struct panel *)one)->name, ((const struct panel *)other)->name);
}

struct panel *panel_new(const char *name)
{
    struct panel *panel = g_new(struct panel, 1);
    *panel = (struct panel){g_strdup(name), g_string_new(NULL)};
    g_mutex_lock(&lock);
    panels = g_list_insert_sorted(panels, panel, compare_panels);
    most_panels = MAX(most_panels, g_list_length(panels));
    g_mutex_unlock(&lock);
    return panel;
}

void panel_free(struct panel *panel)
{
    if (!panel)
        return;
    g_mutex_lock(&lock);
    panels = g_list_remove(panels, panel);
    g_mutex_unlock(&lock);
    g_free(panel->name);
    g_string_free(panel->text, TRUE);
    g_free(panel);
}

void panel_set(struct panel *panel, GString *text)
{
    g_mutex_lock(&lock);
    g_string_free(panel->text, TRUE);
    panel->text = text;
    g_mutex_unlock(&lock);
}

/* Of all panels together. Some lines are left for other output, and for the closing summary. */
static struct screen_room measure(void)
{
    enum { USUAL_WIDTH = 80, USUAL_HEIGHT = 24, MOST_SPARE_LINES = 5 };
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    size_t height = size.ws_row ? size.ws_row : USUAL_HEIGHT;
    return (struct screen_room){size.ws_col ? size.ws_col : USUAL_WIDTH,
                                height - CLAMP(height / 4, 1, MOST_SPARE_LINES)};
}

struct screen_room screen_room(void)
{
    struct screen_room room = measure();
    g_mutex_lock(&lock);
    room.height /= MAX(most_panels, 1);
    g_mutex_unlock(&lock);
    return room;
}

/* Appends a line without its line feed, and returns the next. The only escapes are of styles. */
static const char *put_line(GString *out, const char *line, size_t width)
{
    const char *end = strchr(line, '\n'), *cut = line;
    bool styled = false;
    size_t used = 0;
    for (const char *at = line; at < end && used <= width; at = g_utf8_next_char(at)) {
        if (*at == '\033') {
            at = strchr(at, 'm');
            styled = true;
            continue;
        }
        cut = used < width ? at : cut;
        used += printout_character_width(at);
    }
    g_string_append_len(out, line, (used > width ? cut : end) - line);
    if (used > width)
        g_string_append(out, styled ? "…" END_STYLE : "…");
    return end + 1;
}

/* The cursor's own line stays free, for the core's line of progress. */
static void put_panels(GString *out, struct screen_room room)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    size_t count = 0;
    for (const GList *link = panels; link; link = link->next) {
        const char *line = ((const struct panel *)link->data)->text->str;
        for (; *line && count < room.height; count++)
            line = put_line(g_string_append(lines, "\r\n"), line, room.width);
    }
    if (count == 0)
        return;
    /* A saved position does not follow the text, so any scrolling has to come first. */
    for (size_t i = 0; i < count; i++)
        g_string_append(out, DOWN_OR_SCROLL);
    g_string_append_printf(out, "\033[%zuA" SAVE_CURSOR "%s" RESTORE_CURSOR, count, lines->str);
}

int32_t screen_draw(struct output_file *file, const char *lasting)
{
    struct screen_room room = measure();
    g_string_append(file->text, CONSOLE_ERASE_BELOW);
    /* As a panel does, it starts below the cursor's line, which may hold an echoed ^C. */
    while (lasting && *lasting)
        lasting = put_line(g_string_append_c(file->text, '\n'), lasting, room.width);
    g_mutex_lock(&lock);
    put_panels(file->text, room);
    int32_t status = output_file_flush(file);
    g_mutex_unlock(&lock);
    return status;
}
