/* Running programs, and reading what they did. */
#include "harness.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Enough for a guest in emulation. */
#define PATIENCE (3 * G_TIME_SPAN_MINUTE)
#define EXIT_PATIENCE_MS (10 * 60 * 1000)

/* A test that fails aborts, and must not leave its programs running. */
static void die_with_the_test(void *unused)
{
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    signal(SIGINT, SIG_DFL);
    signal(SIGPIPE, SIG_DFL);
}

static const char *fresh_path(const char *ending)
{
    static unsigned count;
    g_autofree char *folder = g_get_current_dir();
    return format("%s/.run-%u.%s", folder, count++, ending);
}

static int create_file(const char *path)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
    g_assert_cmpint(fd, >=, 0);
    return fd;
}

struct process *start_program(const char *const *argv)
{
    struct process *process = g_new0(struct process, 1);
    g_test_queue_free(process);
    process->out_path = fresh_path("out");
    process->err_path = fresh_path("err");
    int out = create_file(process->out_path);
    int err = create_file(process->err_path);
    g_autoptr(GError) error = NULL;
    g_spawn_async_with_pipes_and_fds(
        NULL, argv, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, die_with_the_test, NULL,
        -1, out, err, NULL, NULL, 0, &process->pid, &process->input, NULL, NULL, &error);
    g_assert_no_error(error);
    close(out);
    close(err);
    return process;
}

struct process *start_pavcore_with(const char *const *arguments)
{
    const char *audit_path = fresh_path("audit");
    const char *stats_path = fresh_path("stats");
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, build_path("pavcore"), "--audit", audit_path, "--stats",
                            stats_path, NULL);
    g_strv_builder_addv(builder, (const char **)arguments);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    struct process *process = start_program((const char *const *)argv);
    process->audit_path = audit_path;
    process->stats_path = stats_path;
    return process;
}

const struct outcome *run_shell(const char *command)
{
    return run_program("env", format("PATH=%s:%s", BUILD_ROOT, g_getenv("PATH")), "sh", "-c",
                       command);
}

/* AddressSanitizer reserves terabytes, so it has to keep the cap itself. */
const struct outcome *run_capped(const char *command)
{
#ifdef __SANITIZE_ADDRESS__
    const char *cap = "export ASAN_OPTIONS=hard_rss_limit_mb=400:max_allocation_size_mb=256";
#else
    const char *cap = "ulimit -d 262144";
#endif
    return run_shell(format("ulimit -t 60; %s; %s", cap, command));
}

JsonNode *parse_json(const char *text)
{
    g_autoptr(GError) error = NULL;
    JsonNode *node = json_from_string(text, &error);
    if (!node)
        g_error("not JSON (%s): %s", error ? error->message : "empty", text);
    g_test_queue_destroy((GDestroyNotify)json_node_unref, node);
    return node;
}

static const char *read_if_there(const char *path)
{
    return path && g_file_test(path, G_FILE_TEST_EXISTS) ? read_file(path) : "";
}

static JsonArray *parse_lines(const char *text)
{
    JsonArray *array = json_array_new();
    g_test_queue_destroy((GDestroyNotify)json_array_unref, array);
    const char *last = text + strlen(text);
    for (const char *end; (end = memchr(text, '\n', last - text)); text = end + 1) {
        g_autofree char *line = g_strndup(text, end - text);
        json_array_add_element(array, json_node_ref(parse_json(line)));
    }
    return array;
}

const struct outcome *wait_for_exit(struct process *process)
{
    if (process->input >= 0)
        close(process->input);
    struct pollfd exit = {.fd = pidfd_open(process->pid, 0), .events = POLLIN};
    if (poll(&exit, 1, EXIT_PATIENCE_MS) == 0) {
        kill(process->pid, SIGKILL);
        g_error("a program has not ended in time:\n%s", read_file(process->err_path));
    }
    close(exit.fd);
    int status = 0;
    g_assert_cmpint(waitpid(process->pid, &status, 0), ==, process->pid);

    struct outcome *outcome = g_new0(struct outcome, 1);
    g_test_queue_free(outcome);
    outcome->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    outcome->out = read_file(process->out_path);
    outcome->err = read_file(process->err_path);
    assert_lacks(outcome->err, "Sanitizer");
    assert_lacks(outcome->err, "runtime error:");
    assert_lacks(outcome->err, "-CRITICAL");
    outcome->findings = parse_lines(read_if_there(process->audit_path));
    const char *stats = read_if_there(process->stats_path);
    outcome->stats = *stats ? json_node_get_object(parse_json(stats)) : NULL;
    return outcome;
}

void pause_or_fail(gint64 began, const char *condition)
{
    if (g_get_monotonic_time() - began > PATIENCE)
        g_error("after minutes, this still holds: %s", condition);
    g_usleep(20 * G_TIME_SPAN_MILLISECOND);
}

void wait_for_text(const char *path, const char *text)
{
    gint64 deadline = g_get_monotonic_time() + PATIENCE;
    for (;;) {
        g_autofree char *contents = NULL;
        if (g_file_get_contents(path, &contents, NULL, NULL) && strstr(contents, text))
            return;
        if (g_get_monotonic_time() > deadline)
            assert_contains(contents, text);
        g_usleep(10 * G_TIME_SPAN_MILLISECOND);
    }
}

bool need_user_frames(const struct outcome *outcome)
{
    bool has_none = strstr(outcome->err, "stacks have no user frames");
    if (has_none)
        g_test_skip("needs a kernel whose tracefs has user stacks");
    return !has_none;
}

guint count_findings(const struct outcome *outcome)
{
    return json_array_get_length(outcome->findings);
}

JsonObject *finding_at(const struct outcome *outcome, guint index)
{
    if (index >= count_findings(outcome))
        g_error("no finding %u among %u:\n%s", index, count_findings(outcome), outcome->err);
    return json_array_get_object_element(outcome->findings, index);
}

const char *stack_of(JsonObject *finding)
{
    JsonArray *frames = json_node_get_array(member_at(finding, ARGS("stack")));
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < json_array_get_length(frames); i++) {
        JsonObject *frame = json_array_get_object_element(frames, i);
        g_string_append_printf(text, "%s%s", i > 0 ? " < " : "",
                               json_object_get_string_member_with_default(frame, "function", "?"));
    }
    return keep(g_string_free(text, FALSE));
}

JsonNode *member_at(JsonObject *object, const char *const *keys)
{
    g_assert_nonnull(object);
    JsonNode *member = json_object_get_member(object, keys[0]);
    if (!member) {
        JsonNode *whole = json_node_init_object(json_node_alloc(), object);
        g_error("no \"%s\" in %s", keys[0], json_to_string(whole, FALSE));
    }
    return keys[1] ? member_at(json_node_get_object(member), keys + 1) : member;
}

void check_status(const char *place, const struct outcome *outcome, int expected)
{
    if (outcome->status != expected)
        g_error("%s: exit status %d, not %d:\n%s", place, outcome->status, expected, outcome->err);
}

const char *each_finding(const struct outcome *outcome, const char *const *keys)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < count_findings(outcome); i++) {
        JsonNode *node = member_at(finding_at(outcome, i), keys);
        g_string_append(text, i > 0 ? " " : "");
        if (json_node_get_value_type(node) == G_TYPE_STRING)
            g_string_append(text, json_node_get_string(node));
        else
            g_string_append_printf(text, "%.15g", json_node_get_double(node));
    }
    return keep(g_string_free(text, FALSE));
}
