/* The run action: starts a command for each finding. */
#include "arguments.h"
#include "common/output/file.h"
#include "common/output/records.h"
#include "common/process/child.h"

#include <inttypes.h>
#include <signal.h>

static const struct pav_option options[] = {
    PAV_OPTION(.name = "command", .type = PAV_OPTION_COMMAND, .flags = PAV_OPTION_REQUIRED,
               .help = "The program and its arguments, in which {pid} or any {field} is filled in"),
    PAV_OPTION(.name = "user", .type = PAV_OPTION_TEXT,
               .help = "Run the command as this user, with that user's groups"),
    PAV_OPTION(.name = "timeout", .type = PAV_OPTION_DURATION, .fallback = "30s", .minimum = "1ms",
               .maximum = "1d", .help = "How long a command may take"),
    PAV_OPTION(.name = "max-copies", .type = PAV_OPTION_INT, .fallback = "4", .minimum = "1",
               .maximum = "256", .help = "The most commands at once"),
    PAV_OPTION(.name = "max-runs", .type = PAV_OPTION_INT, .fallback = "60", .minimum = "1",
               .maximum = "1000000", .help = "The most commands in any `interval`"),
    PAV_OPTION(.name = "interval", .type = PAV_OPTION_DURATION, .fallback = "1min", .minimum = "0s",
               .maximum = "365d", .help = "The time to which `max-runs` applies"),
    PAV_OPTION(.name = "resolved", .type = PAV_OPTION_BOOL, .fallback = "false",
               .help = "Run it also when a rule with `for` is resolved; {state} says which"),
    PAV_OPTION(.name = "stacks", .type = PAV_OPTION_BOOL, .fallback = "false",
               .help = "Ask for call stacks, even if no other action does"),
    {0},
};

enum { MOST_OUTPUT = 64 << 10, POLL_MS = 5, MOST_WARNINGS = 10 };
/* A burst of findings may wait this long for quick commands to make room. */
static const int64_t PATIENCE = PAV_SECOND;

struct job {
    struct child *child;
    GString *output;
    int64_t deadline;
    bool timed_out, was_cut;
};

struct run {
    struct pav_instance *self;
    struct command command;
    struct records *records;
    struct output_file console;
    GPtrArray *jobs;
    int64_t last_start;
    int64_t *free_at; /* A ring: from when each of `max-runs` may be used again. */
    int64_t max_runs, next_run;
    int64_t warnings_since;
    unsigned n_warnings;
    uint64_t *started, *failed, *suppressed;
};

static void job_free(void *pointer)
{
    struct job *job = pointer;
    child_free(job->child);
    g_string_free(job->output, TRUE);
    g_free(job);
}

static void count_failure(struct run *run, const char *what, const char *cause)
{
    pav_count(run->failed, 1);
    if (pav_now() - run->warnings_since > 60 * PAV_SECOND) {
        run->warnings_since = pav_now();
        run->n_warnings = 0;
    }
    if (run->n_warnings++ < MOST_WARNINGS)
        pav_log(run->self, PAV_LOG_WARNING, "%s %s%s", run->command.argv[0], what, cause);
}

/* It may repeat text from a trace, which must not reach a terminal as it is. */
static int32_t print_output(struct run *run, const struct job *job)
{
    g_autofree char *text = pav_text_printable(job->output->str, job->output->len, true);
    if (*text)
        g_string_append_printf(run->console.text, "%s%s", text,
                               job->was_cut                   ? "...\n"
                               : g_str_has_suffix(text, "\n") ? ""
                                                              : "\n");
    return output_file_flush(&run->console);
}

/* Returns false once it is over. */
static bool tend(struct job *job, int timeout_ms)
{
    if (!job->timed_out && !job->child->exited && pav_now() > job->deadline) {
        child_signal_group(job->child, SIGTERM);
        job->timed_out = true;
    }
    bool goes_on = child_wait(job->child, job->output, -1, timeout_ms);
    job->was_cut |= job->output->len > MOST_OUTPUT;
    g_string_truncate(job->output, MIN(job->output->len, MOST_OUTPUT));
    return goes_on;
}

static int32_t tend_all(struct run *run, int timeout_ms)
{
    int32_t status = PAV_OK;
    for (guint i = 0; i < run->jobs->len; timeout_ms = 0) {
        struct job *job = run->jobs->pdata[i];
        if (tend(job, timeout_ms)) {
            i++;
            continue;
        }
        g_autofree char *failure = child_describe_failure(job->child);
        if (failure)
            count_failure(
                run, job->timed_out ? "was ended, as it took longer than `timeout`" : failure, "");
        if (print_output(run, job) != PAV_OK)
            status = PAV_ERROR;
        g_ptr_array_remove_index(run->jobs, i);
    }
    return status;
}

static bool is_full(const struct run *run)
{
    return run->jobs->len >= pav_option_int(run->self, "max-copies");
}

static void start_job(struct run *run, const struct pav_finding *finding)
{
    g_autofree char *problem = NULL;
    g_auto(GStrv) argv = arguments_fill_in(run->command.argv, finding, &problem);
    if (!argv) {
        count_failure(run, "was not run: ", problem);
        return;
    }
    g_autoptr(GString) input = g_string_new(NULL);
    records_put_finding(run->records, input, finding);
    records_forget_stacks(run->records);
    struct command command = run->command;
    command.argv = argv;
    command.input = input;
    g_autoptr(GError) error = NULL;
    struct job job = {.child = child_start(&command, &error)};
    run->last_start = pav_now();
    run->free_at[run->next_run] = run->last_start + pav_option_int(run->self, "interval");
    run->next_run = (run->next_run + 1) % run->max_runs;
    if (!job.child) {
        count_failure(run, "was not run: ", error->message);
        return;
    }
    job.output = g_string_new(NULL);
    job.deadline = run->last_start + pav_option_int(run->self, "timeout");
    g_ptr_array_add(run->jobs, g_memdup2(&job, sizeof job));
    pav_count(run->started, 1);
}

static int32_t run_finding(struct pav_instance *self, const struct pav_finding *finding)
{
    struct run *run = self->state;
    bool is_due = pav_now() >= run->free_at[run->next_run];
    bool is_live = self->run->flags & PAV_RUN_LIVE;
    while (is_due && is_full(run) && (!is_live || pav_now() < run->last_start + PATIENCE))
        if (tend_all(run, POLL_MS) != PAV_OK)
            return PAV_ERROR;
    if (is_due && !is_full(run))
        start_job(run, finding);
    else
        pav_count(run->suppressed, 1);
    return PAV_OK;
}

static int32_t run_resolved(struct pav_instance *self, const struct pav_finding *finding)
{
    return pav_option_bool(self, "resolved") ? run_finding(self, finding) : PAV_OK;
}

static int32_t run_tick(struct pav_instance *self)
{
    return tend_all(self->state, 0);
}

static int32_t run_finish(struct pav_instance *self)
{
    struct run *run = self->state;
    int32_t status = PAV_OK;
    while (run->jobs->len > 0)
        if (tend_all(run, POLL_MS) != PAV_OK)
            status = PAV_ERROR;
    if (*run->started + *run->failed > 0)
        pav_log(self, PAV_LOG_SUMMARY,
                "ran %s %" PRIu64 " time%s; %" PRIu64 " failed, and %" PRIu64
                " were beyond `max-runs` or `max-copies`",
                run->command.argv[0], *run->started, *run->started == 1 ? "" : "s", *run->failed,
                *run->suppressed);
    return status;
}

static int32_t read_command(struct pav_instance *self, struct command *command)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    const char *word;
    for (uint32_t i = 0; (word = pav_option_item(self, "command", i)); i++)
        g_strv_builder_add(builder, word);
    command->argv = g_strv_builder_end(builder);
    command->has_keeper = true;
    if (argument_has_placeholder(command->argv[0]))
        return pav_fail_option(self, "command",
                               "a finding may fill in arguments, but not choose the program");
    g_autofree char *program = g_find_program_in_path(command->argv[0]);
    if (!program)
        return pav_fail_option(self, "command",
                               "cannot run \"%s\": there is no such executable; a program in this "
                               "folder is ./NAME",
                               command->argv[0]);
    const char *user = pav_option_text(self, "user");
    if (user && !command_set_user(command, user))
        return pav_fail_option(self, "user", "there is no user \"%s\"", user);
    return PAV_OK;
}

static int32_t run_create(struct pav_instance *self)
{
    struct run *run = self->state;
    *run = (struct run){
        .self = self,
        .records = records_new(self),
        .jobs = g_ptr_array_new_with_free_func(job_free),
        .max_runs = pav_option_int(self, "max-runs"),
        .started = self->host->counter(self, "started"),
        .failed = self->host->counter(self, "failed"),
        .suppressed = self->host->counter(self, "suppressed"),
    };
    run->free_at = g_new0(int64_t, run->max_runs);
    if (pav_option_bool(self, "stacks"))
        self->host->need_stacks(self);
    return read_command(self, &run->command);
}

static int32_t run_start(struct pav_instance *self)
{
    struct run *run = self->state;
    return output_file_open(&run->console, self, "-", true);
}

static void run_destroy(struct pav_instance *self)
{
    struct run *run = self->state;
    output_file_close(&run->console);
    command_clear(&run->command);
    records_free(run->records);
    g_ptr_array_unref(run->jobs);
    g_free(run->free_at);
}

const struct pav_plugin *pav_plugin_entry(void)
{
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_ACTION,
        .name = "run",
        .summary = "Runs a command, with the finding in its arguments and on its input",
        .options = options,
        .state_size = sizeof(struct run),
        .create = run_create,
        .start = run_start,
        .finish = run_finish,
        .destroy = run_destroy,
        .finding = run_finding,
        .resolved = run_resolved,
        .tick = run_tick,
    };
    return &plugin;
}
