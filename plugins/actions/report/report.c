/* The report action: writes the whole run as one page. */
#include "collector.h"

#include "common/html/html.h"
#include "common/output/file.h"

static struct collector *collector_of(struct pav_instance *self)
{
    return *(struct collector **)self->state;
}

static int32_t report_create(struct pav_instance *self)
{
    *(struct collector **)self->state =
        collector_new((struct report){.self = self,
                                      .wants_profile = pav_option_bool(self, "profile"),
                                      .wants_source = pav_option_bool(self, "source"),
                                      .wants_commands = pav_option_bool(self, "commands"),
                                      .max_samples = (size_t)pav_option_int(self, "max-samples"),
                                      .subscribe = self->host->subscribe});
    return output_file_check(self, pav_option_text(self, "path"));
}

static int32_t report_bind(struct pav_instance *self, uint32_t input, const struct pav_event *event,
                           int32_t field)
{
    return collector_bind(collector_of(self), input, event, field) ? PAV_OK : PAV_NO;
}

static int32_t report_row(struct pav_instance *self, const struct pav_row *row)
{
    collector_row(collector_of(self), row);
    return PAV_OK;
}

static int32_t report_finding(struct pav_instance *self, const struct pav_finding *finding)
{
    collector_finding(collector_of(self), finding);
    return PAV_OK;
}

static int32_t report_table(struct pav_instance *self, const struct pav_table *table)
{
    collector_table(collector_of(self), table);
    return PAV_OK;
}

static void report_lost(struct pav_instance *self, const struct pav_loss *loss)
{
    collector_lost(collector_of(self), &(struct pav_loss){.findings = loss->findings});
}

static int32_t report_finish(struct pav_instance *self)
{
    struct output_file file = {0};
    if (output_file_open(&file, self, pav_option_text(self, "path"), false) != PAV_OK)
        return PAV_ERROR;
    /* An action is told only of the losses on its own inputs. */
    collector_lost(collector_of(self), &(struct pav_loss){.events = html_count_lost(self)});
    collector_render(collector_of(self), pav_option_text(self, "title"), file.text);
    int32_t status = output_file_finish(&file);
    output_file_close(&file);
    return status;
}

static void report_destroy(struct pav_instance *self)
{
    collector_free(collector_of(self));
}

const struct pav_plugin *pav_plugin_entry(void)
{
    static const struct pav_option options[] = {
        PAV_OPTION(.name = "path", .type = PAV_OPTION_TEXT, .fallback = "pavcore-report.html",
                   .help = "The page to write"),
        PAV_OPTION(.name = "title", .type = PAV_OPTION_TEXT,
                   .help = "Its heading; by default, the command or process that was watched"),
        PAV_OPTION(.name = "profile", .type = PAV_OPTION_BOOL, .fallback = "true",
                   .help = "Profile the target or the recording, if there is one that allows it"),
        PAV_OPTION(.name = "source", .type = PAV_OPTION_BOOL, .fallback = "true",
                   .help = "Put the text of the profile's source lines into the page"),
        PAV_OPTION(.name = "commands", .type = PAV_OPTION_BOOL, .fallback = "true",
                   .help = "Put the command lines of the profile's processes into the page"),
        PAV_OPTION(.name = "max-samples", .type = PAV_OPTION_INT, .fallback = "1200000",
                   .minimum = "100", .maximum = "20000000",
                   .help = "How many samples to keep; beyond that, time becomes coarser"),
        {0},
    };
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_ACTION,
        .flags = PAV_PLUGIN_ALL_FINDINGS,
        .name = "report",
        .summary =
            "Writes one HTML file: metrics, findings and threads over time, and flame graphs",
        .options = options,
        .state_size = sizeof(struct collector *),
        .create = report_create,
        .bind = report_bind,
        .row = report_row,
        .finding = report_finding,
        .table = report_table,
        .lost = report_lost,
        .finish = report_finish,
        .destroy = report_destroy,
    };
    return &plugin;
}
