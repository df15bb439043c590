#include "sampler.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#define IDLE_STEP (50 * PAV_MILLISECOND) /* Time has to advance for the detectors. */
#define REAP_STEP (2 * PAV_MILLISECOND)
#define GRACE PAV_SECOND /* After each of TERM and KILL. */
#define LONGEST_BACK_OFF (60 * PAV_SECOND)

/* Hands over the samples so far, and says whether the run goes on. */
static bool carry_on(struct sampler *sampler)
{
    if (!sampler->stopping)
        sampler->stopping = !metric_flush(&sampler->metric);
    return !sampler->stopping;
}

static bool sleep_until(struct sampler *sampler, int64_t time)
{
    struct pollfd stop = {.fd = sampler->metric.self->run->stop_fd, .events = POLLIN};
    for (int64_t left; carry_on(sampler) && (left = time - pav_now()) > 0;)
        ppoll(&stop, 1, &(struct timespec){.tv_nsec = MIN(left, IDLE_STEP)}, NULL);
    return !sampler->stopping;
}

/* ---- Commands -------------------------------------------------------------------------------- */

static struct child *start_command(struct sampler *sampler)
{
    g_autoptr(GError) error = NULL;
    struct child *child = child_start(&sampler->command, &error);
    if (!child)
        metric_gap(&sampler->metric, "%s", error->message);
    g_string_truncate(sampler->output, 0);
    return child;
}

static void end_command(struct sampler *sampler, struct child *child)
{
    static const int signals[] = {SIGTERM, SIGKILL};
    for (size_t i = 0; i < G_N_ELEMENTS(signals) && child_reap_group(child); i++) {
        child_signal_group(child, signals[i]);
        for (int64_t end = pav_now() + GRACE; child_reap_group(child) && pav_now() < end;) {
            carry_on(sampler);
            g_usleep(REAP_STEP / PAV_MICROSECOND);
        }
    }
    child_free(child);
}

/* Says whether more output may come. */
static bool wait_for_output(struct sampler *sampler, struct child *child, int64_t since)
{
    int64_t wait = IDLE_STEP;
    if (sampler->timeout > 0)
        wait = CLAMP(since + sampler->timeout - pav_now(), 0, IDLE_STEP);
    return child_wait(child, sampler->output, sampler->metric.self->run->stop_fd,
                      (int)(wait / PAV_MILLISECOND) + 1);
}

/* These two count a gap if they return true. */
static bool has_timed_out(struct sampler *sampler, const struct child *child, int64_t since)
{
    if (child->exited || sampler->timeout == 0 || pav_now() - since < sampler->timeout)
        return false;
    char text[PAV_NUMBER_TEXT];
    struct pav_value timeout = pav_int(sampler->timeout);
    metric_gap(&sampler->metric, "%s was ended after its `timeout` of %s", sampler->command.argv[0],
               pav_number_format(&timeout, "ns", text));
    return true;
}

static bool has_failed(struct sampler *sampler, const struct child *child)
{
    g_autofree char *failure = child_describe_failure(child);
    if (failure)
        metric_gap(&sampler->metric, "%s %s", sampler->command.argv[0], failure);
    return failure != NULL;
}

/* ---- One sample for each interval ------------------------------------------------------------ */

static bool has_overflowed(struct sampler *sampler)
{
    if (sampler->output->len <= sampler->max_output)
        return false;
    metric_gap(&sampler->metric, "%s gave more than `max-output`, %zu bytes",
               sampler->path ? sampler->path : sampler->command.argv[0], sampler->max_output);
    return true;
}

static int32_t parse_output(struct sampler *sampler)
{
    return parser_read_all(&sampler->parser, pav_now(), sampler->output->str, sampler->output->len);
}

static bool collect_output(struct sampler *sampler, struct child *child)
{
    int64_t start = pav_now();
    while (wait_for_output(sampler, child, start))
        if (!carry_on(sampler) || has_overflowed(sampler) || has_timed_out(sampler, child, start))
            return false;
    return !has_failed(sampler, child);
}

static int32_t sample_command(struct sampler *sampler)
{
    struct child *child = start_command(sampler);
    if (!child)
        return PAV_OK;
    int32_t status = collect_output(sampler, child) ? parse_output(sampler) : PAV_OK;
    end_command(sampler, child);
    return status;
}

/* The name may be a pattern, because the kernel numbers hwmon devices anew at each boot. */
static int open_file(struct sampler *sampler)
{
    glob_t paths = {0};
    int fd = -1;
    glob(sampler->path, GLOB_NOCHECK, NULL, &paths);
    if (paths.gl_pathc != 1)
        metric_gap(&sampler->metric, "%s matches %zu files instead of one", sampler->path,
                   paths.gl_pathc);
    else if ((fd = open(paths.gl_pathv[0], O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)) < 0)
        metric_gap(&sampler->metric, "cannot open %s: %s", sampler->path, g_strerror(errno));
    globfree(&paths);
    return fd;
}

static int32_t sample_file(struct sampler *sampler)
{
    int fd = open_file(sampler);
    if (fd < 0)
        return PAV_OK;
    char buffer[4096];
    ssize_t got = 0;
    g_string_truncate(sampler->output, 0);
    while (sampler->output->len <= sampler->max_output &&
           (got = read(fd, buffer, sizeof buffer)) > 0)
        g_string_append_len(sampler->output, buffer, got);
    if (got < 0)
        metric_gap(&sampler->metric, "cannot read %s: %s", sampler->path, g_strerror(errno));
    close(fd);
    return got < 0 || has_overflowed(sampler) ? PAV_OK : parse_output(sampler);
}

int32_t sampler_run_periodically(struct sampler *sampler)
{
    struct pav_instance *self = sampler->metric.self;
    uint64_t *lost = self->host->counter(self, "lost-samples");
    int64_t due = pav_now();
    for (uint64_t taken = 1; sleep_until(sampler, due); taken++) {
        if ((sampler->path ? sample_file(sampler) : sample_command(sampler)) != PAV_OK)
            return PAV_ERROR;
        if (taken == sampler->count)
            break;
        /* Stay on the grid of the first sample: neither drift nor catch up in a burst. */
        int64_t missed = (pav_now() - due) / sampler->interval;
        pav_count(lost, missed);
        due += (missed + 1) * sampler->interval;
    }
    return PAV_OK;
}

/* ---- A sample for each line ------------------------------------------------------------------ */

struct stream {
    int64_t last_line;
    bool in_long_line; /* Its start has been dropped, and so will its end be. */
};

static bool has_enough(const struct sampler *sampler)
{
    return sampler->count > 0 && *sampler->metric.samples + *sampler->metric.gaps >= sampler->count;
}

static void drop_long_line(struct sampler *sampler, struct stream *stream)
{
    if (!stream->in_long_line)
        metric_gap(&sampler->metric, "a line is longer than `max-output`, %zu bytes",
                   sampler->max_output);
    stream->in_long_line = true;
}

static int32_t parse_lines(struct sampler *sampler, struct stream *stream)
{
    GString *output = sampler->output;
    int64_t now = pav_now();
    const char *line = output->str;
    for (const char *end;
         !has_enough(sampler) && (end = memchr(line, '\n', output->str + output->len - line));
         line = end + 1) {
        if ((size_t)(end - line) > sampler->max_output)
            drop_long_line(sampler, stream);
        if (!stream->in_long_line &&
            parser_read_line(&sampler->parser, now, line, end - line) != PAV_OK)
            return PAV_ERROR;
        *stream = (struct stream){.last_line = now};
    }
    g_string_erase(output, 0, line - output->str);
    if (output->len > sampler->max_output && !has_enough(sampler)) {
        drop_long_line(sampler, stream);
        g_string_truncate(output, 0);
    }
    return PAV_OK;
}

/* PAV_NO if the command failed. */
static int32_t follow(struct sampler *sampler, struct child *child)
{
    struct stream stream = {.last_line = pav_now()};
    parser_restart(&sampler->parser);
    while (wait_for_output(sampler, child, stream.last_line)) {
        if (parse_lines(sampler, &stream) != PAV_OK)
            return PAV_ERROR;
        if (!carry_on(sampler) || has_enough(sampler))
            return PAV_OK;
        if (has_timed_out(sampler, child, stream.last_line))
            return PAV_NO;
    }
    /* After a failure, an unfinished line may have lost digits. */
    if (has_failed(sampler, child))
        return PAV_NO;
    g_string_append_c(sampler->output, '\n');
    int32_t status = parse_lines(sampler, &stream);
    parser_finish(&sampler->parser);
    return status;
}

int32_t sampler_run_stream(struct sampler *sampler)
{
    struct pav_instance *self = sampler->metric.self;
    const char *restart = pav_option_text(self, "restart");
    uint64_t *restarts = self->host->counter(self, "restarts");
    for (int64_t delay = sampler->interval;; pav_count(restarts, 1)) {
        uint64_t samples_before = *sampler->metric.samples;
        struct child *child = start_command(sampler);
        int32_t status = child ? follow(sampler, child) : PAV_NO;
        if (child)
            end_command(sampler, child);
        if (status == PAV_ERROR)
            return PAV_ERROR;

        bool again = strcmp(restart, "always") == 0 ||
                     (status == PAV_NO && strcmp(restart, "on-failure") == 0);
        if (*sampler->metric.samples > samples_before)
            delay = sampler->interval;
        if (!again || has_enough(sampler) || !sleep_until(sampler, pav_now() + delay))
            return PAV_OK;
        delay = MAX(MIN(2 * delay, LONGEST_BACK_OFF), sampler->interval);
    }
}
