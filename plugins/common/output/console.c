#include "common/output/console.h"

#include "common/output/repeats.h"

#include <inttypes.h>

int32_t console_create(struct pav_instance *self)
{
    struct console *console = self->state;
    int64_t burst = pav_option_int(self, "repeats");
    console->interval = pav_option_int(self, "interval");
    console->repeats = burst > 0 ? repeats_new(burst, console->interval) : NULL;
    console->printed = self->host->counter(self, "printed");
    console->suppressed = self->host->counter(self, "suppressed");
    return PAV_OK;
}

int32_t console_start(struct pav_instance *self)
{
    struct console *console = self->state;
    if (output_file_open(&console->file, self, "-", true) != PAV_OK)
        return PAV_ERROR;
    console->page = page_for(console->file.text, console->file.fd);
    console->now = console->last_counts = pav_now();
    return PAV_OK;
}

bool console_admit(struct console *console, const struct pav_finding *finding,
                   const struct pav_frames *stack)
{
    bool admitted =
        !console->repeats || repeats_admit(console->repeats, finding, stack, console->now);
    pav_count(admitted ? console->printed : console->suppressed, 1);
    return admitted;
}

int32_t console_end_block(struct console *console)
{
    page_end_line(&console->page);
    return output_file_commit(&console->file);
}

void console_lost(struct pav_instance *self, const struct pav_loss *loss)
{
    struct console *console = self->state;
    console->overflowed += loss->findings;
    pav_count(console->suppressed, loss->findings);
}

static void put_counts(struct console *console)
{
    struct page *page = &console->page;
    size_t length = page->text->len;
    console->last_counts = console->now;
    if (console->repeats)
        repeats_put_counts(console->repeats, page, console->now);
    if (console->overflowed > 0) {
        page_printf(page, PAGE_STRONG, "… %" PRIu64 " more", console->overflowed);
        page_put(page, PAGE_FAINT, " came faster than they could be printed");
        page_end_line(page);
        console->overflowed = 0;
    }
    if (page->text->len > length)
        page_end_line(page);
}

int32_t console_table(struct pav_instance *self, const struct pav_table *table)
{
    struct console *console = self->state;
    bool waterfall = g_strcmp0(table->view, "waterfall") == 0;
    if ((table->view && !waterfall) || table->n_rows == 0)
        return PAV_OK;
    put_counts(console);
    (waterfall ? page_put_waterfall : page_put_table)(&console->page, table);
    return console_end_block(console);
}

int32_t console_tick(struct pav_instance *self)
{
    struct console *console = self->state;
    console->now = pav_now();
    if (console->now - console->last_counts >= console->interval)
        put_counts(console);
    return output_file_flush(&console->file);
}

int32_t console_finish(struct pav_instance *self)
{
    struct console *console = self->state;
    put_counts(console);
    if (*console->suppressed > 0)
        pav_log(self, PAV_LOG_SUMMARY, "--audit FILE keeps the findings that were not printed");
    return output_file_finish(&console->file);
}

void console_destroy(struct pav_instance *self)
{
    struct console *console = self->state;
    output_file_close(&console->file);
    repeats_free(console->repeats);
}
