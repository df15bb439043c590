/* An action: prints a line for each finding, and counts them for --stats and the summary.
 *
 *     pavcore --plugin-dir build -r 'sawtooth > 8 : tally' */
#include <pavcore/helpers.h>

#include <errno.h>
#include <stdio.h>

struct tally {
    uint64_t *count;
};

static int32_t create(struct pav_instance *self)
{
    struct tally *tally = self->state;
    tally->count = self->host->counter(self, "tallied");
    return PAV_OK;
}

/* Runs on a thread of its own, so it may take its time. */
static int32_t take_finding(struct pav_instance *self, const struct pav_finding *finding)
{
    struct tally *tally = self->state;
    char value[PAV_NUMBER_TEXT];
    double seconds = (double)(finding->time - self->run->origin) / PAV_SECOND;
    /* Text from a trace would have to go through pav_text_printable first. */
    printf("%s at %.3f s: %s\n", finding->detector, seconds,
           pav_number_format(&finding->value, NULL, value));
    pav_count(tally->count, 1);
    return PAV_OK;
}

static int32_t flush(struct pav_instance *self)
{
    if (fflush(stdout) != 0)
        return pav_fail(self, "cannot write to standard output: %s", strerror(errno));
    return PAV_OK;
}

static int32_t finish(struct pav_instance *self)
{
    const struct tally *tally = self->state;
    pav_log(self, PAV_LOG_SUMMARY, "tallied %llu", (unsigned long long)*tally->count);
    return flush(self);
}

const struct pav_plugin *pav_plugin_entry(void)
{
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_ACTION,
        .name = "tally",
        .summary = "Prints and counts findings",
        .state_size = sizeof(struct tally),
        .create = create,
        .finding = take_finding,
        .tick = flush,
        .finish = finish,
    };
    return &plugin;
}
