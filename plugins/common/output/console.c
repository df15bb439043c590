#include "common/output/console.h"

#include "common/output/histogram.h"
#include "common/output/repeats.h"

#include <inttypes.h>

int32_t console_create(struct pav_instance *self)
{
    struct console *console = self->state;
    int64_t burst = pav_option_int(self, "repeats");
    console->interval = pav_option_int(self, "interval");
    console->oneline = self->run->flags & PAV_RUN_ONELINE;
    console->repeats =
        burst > 0 && !console->oneline ? repeats_new(burst, console->interval) : NULL;
    console->printed = self->host->counter(self, "printed");
    console->suppressed = self->host->counter(self, "suppressed");
    return PAV_OK;
}

static void note_redrawing(void *context, const char *instance, const char *name, uint64_t value)
{
    struct console *console = context;
    console->erases |= strcmp(name, CONSOLE_REDRAWS) == 0;
}

int32_t console_start(struct pav_instance *self)
{
    struct console *console = self->state;
    if (output_file_open(&console->file, self, "-", true) != PAV_OK)
        return PAV_ERROR;
    console->printout = printout_for(console->file.text, console->file.fd);
    console->printout.shows_clock = self->run->flags & PAV_RUN_LIVE;
    self->host->each_counter(self, note_redrawing, console);
    console->now = console->last_counts = pav_now();
    return PAV_OK;
}

bool console_admit(struct console *console, const struct pav_finding *finding,
                   const struct pav_frames *stack)
{
    if (finding->state == PAV_STATE_RESOLVED)
        return true;
    /* A histogram is a summary already, and `for` has held back all that it should. */
    bool admitted = !console->repeats || finding->state ||
                    histogram_of(finding->row).n_buckets > 0 ||
                    repeats_admit(console->repeats, finding, stack, console->now);
    pav_count(admitted ? console->printed : console->suppressed, 1);
    return admitted;
}

static void erase_first(struct console *console)
{
    GString *text = console->printout.text;
    if (console->erases && text->len > 0 && !g_str_has_prefix(text->str, CONSOLE_ERASE_BELOW))
        g_string_prepend(text, CONSOLE_ERASE_BELOW);
}

int32_t console_commit(struct console *console)
{
    erase_first(console);
    return output_file_commit(&console->file);
}

int32_t console_end_block(struct console *console)
{
    printout_end_line(&console->printout);
    return console_commit(console);
}

void console_lost(struct pav_instance *self, const struct pav_loss *loss)
{
    struct console *console = self->state;
    console->overflowed += loss->findings;
    pav_count(console->suppressed, loss->findings);
}

static void put_counts(struct console *console)
{
    struct printout *printout = &console->printout;
    size_t length = printout->text->len;
    console->last_counts = console->now;
    if (console->repeats)
        repeats_put_counts(console->repeats, printout, console->now);
    if (console->overflowed > 0) {
        printout_printf(printout, STYLE_STRONG, "… %" PRIu64 " more", console->overflowed);
        printout_put(printout, STYLE_FAINT, " came faster than they could be printed");
        printout_end_line(printout);
        console->overflowed = 0;
    }
    if (printout->text->len > length)
        printout_end_line(printout);
    erase_first(console);
}

int32_t console_table(struct pav_instance *self, const struct pav_table *table)
{
    struct console *console = self->state;
    bool waterfall = g_strcmp0(table->view, "waterfall") == 0;
    if ((table->view && !waterfall) || table->n_rows == 0)
        return PAV_OK;
    put_counts(console);
    (waterfall ? printout_put_waterfall : printout_put_table)(&console->printout, table);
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
