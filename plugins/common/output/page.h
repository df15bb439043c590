/* Text for people on a console. Whatever goes through these functions is safe on a terminal. */
#pragma once

#include <glib.h>
#include <pavcore/helpers.h>

enum page_style {
    PAGE_PLAIN,
    PAGE_FAINT,
    PAGE_STRONG,
    PAGE_PLACE,
    PAGE_INFO,
    PAGE_WARNING,
    PAGE_CRITICAL
};

struct page {
    GString *text;
    bool colour;
    size_t width; /* In columns; 0 if lines are not to be wrapped. */
};

/* A page that appends to `text`, for showing on `fd`. */
struct page page_for(GString *text, int fd);
void page_put(struct page *page, enum page_style style, const char *text);
PAV_PRINTF(3) void page_printf(struct page *page, enum page_style style, const char *format, ...);
void page_end_line(struct page *page);
/* Indents each line of `text`, and wraps it between words. */
void page_put_paragraphs(struct page *page, enum page_style style, const char *indent,
                         const char *text);

/* A value as people read it, to g_free. `flags` are those of its field. */
char *page_format_value(const struct pav_value *value, const char *unit, uint32_t flags);
/* The columns that printable text takes. */
size_t page_text_width(const char *text);

/* A whole table, under its title. */
void page_put_table(struct page *page, const struct pav_table *table);
/* Likewise, one with the view "waterfall". */
void page_put_waterfall(struct page *page, const struct pav_table *table);
