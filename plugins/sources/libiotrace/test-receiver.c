#include "test-support.h"

#include <signal.h>
#include <unistd.h>

#define LISTENING "listening on 127.0.0.1:"

struct receiver {
    struct process *process;
    const char *port;
};

/* With this delay, all calls are put in order at the end, however slow the machine. */
static struct receiver start_receiver(const char *setting)
{
    struct process *process = start_pavcore("-c", "small-io", "--set", "libiotrace.listen=0",
                                            "--set", "libiotrace.delay=600s", "--set", setting);
    wait_for_text(process->err_path, LISTENING);
    const char *port = strstr(read_file(process->err_path), LISTENING) + strlen(LISTENING);
    return (struct receiver){process, format("%.*s", (int)strspn(port, "0123456789"), port)};
}

static const struct outcome *stop_receiver(struct receiver receiver)
{
    kill(receiver.process->pid, SIGINT);
    const struct outcome *outcome = wait_for_exit(receiver.process);
    assert_status(outcome, 0);
    return outcome;
}

/* Returns how many requests were accepted, once the receiver has closed in its turn. */
static gint64 replay(struct receiver receiver, const char *path)
{
    const struct outcome *outcome =
        run_shell(format("%s %s < '%s'", workload("replayer"), receiver.port, path));
    assert_status(outcome, 0);
    return g_ascii_strtoll(outcome->out, NULL, 10);
}

static gint64 count_requests(const char *path)
{
    g_auto(GStrv) parts = g_strsplit(read_file(path), "POST /api", -1);
    return g_strv_length(parts) - 1;
}

static void test_connections_out_of_order(void)
{
    struct receiver receiver = start_receiver("libiotrace.token=demo-token");
    for (int i = 2; i >= 0; i--) {
        const char *capture = fixture(format("procs.conn%d.http", i));
        g_assert_cmpint(replay(receiver, capture), ==, count_requests(capture));
    }
    const struct outcome *live = stop_receiver(receiver);
    const struct outcome *saved = run_pavcore("-c", "small-io", "-i", fixture("procs.lp"));
    g_assert_cmpstr(categories_of(live), ==, categories_of(saved));
    g_assert_cmpuint(count_findings(live), ==, count_findings(saved));
    g_assert_cmpint(source_counter(live, "bad-lines"), ==, 0);
}

static void test_bad_requests(void)
{
    const char *odd = fixture("odd.conn0.http");
    struct receiver receiver = start_receiver("io-merge.max-size=0");
    write_file("mixed",
               format("POST / HTTP/1.1\r\nContent-Length: 4\r\n\r\njunk"
                      "not HTTP at all\r\n%sPOST / HTTP/1.1\r\nContent-Length: 9\r\n\r\nlib",
                      read_file(odd)));
    g_assert_cmpint(replay(receiver, "mixed"), ==, count_requests(odd) + 1);
    const struct outcome *outcome = stop_receiver(receiver);
    g_assert_cmpstr(text_at(finding_at(outcome, 0), "fields", "file"), ==, "a b,c=\"d\\é.dat");
    g_assert_cmpint(source_counter(outcome, "bad-lines"), ==, 1);
    g_assert_cmpint(source_counter(outcome, "bad-requests"), ==, 2);
    assert_contains(outcome->err, "request 1: skipped a bad line");
}

static void test_wrong_token(void)
{
    const char *odd = fixture("odd.conn0.http");
    struct receiver receiver = start_receiver("libiotrace.token=another-one");
    g_assert_cmpint(replay(receiver, odd), ==, 0);
    const struct outcome *outcome = stop_receiver(receiver);
    g_assert_cmpint(source_counter(outcome, "bad-requests"), ==, count_requests(odd));
    g_assert_cmpint(source_counter(outcome, "records"), ==, 0);
    assert_lacks(outcome->err, "another-one");
}

/* The replies outgrow the socket's buffers before the sender reads any. */
static void test_overload(void)
{
    struct receiver receiver = start_receiver("libiotrace.buffer-size=32KiB");
    const struct outcome *sent =
        run_shell(format("%s http 1 199998 | %s %s", workload("iotrace-maker"),
                         workload("replayer"), receiver.port));
    g_assert_cmpstr(sent->out, ==, "200000\n");
    const struct outcome *outcome = stop_receiver(receiver);
    gint64 seen = 0;
    JsonObject *events = json_node_get_object(member_at(outcome->stats, ARGS("events")));
    static const char *const names[] = {"io:open", "io:lseek", "io:write"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        seen += json_object_get_int_member_with_default(events, names[i], 0);
    g_assert_cmpint(seen + int_at(outcome->stats, "lost"), ==, 200000);
}

static void send_to(struct process *process, const char *text)
{
    g_assert_cmpint(write(process->input, text, strlen(text)), ==, (gssize)strlen(text));
}

static void test_program_outlives_the_run(void)
{
    const char *odd = fixture("odd.conn0.http");
    struct receiver receiver = start_receiver("io-merge.max-size=0");
    struct process *program = start_program(ARGS(workload("replayer"), receiver.port));
    send_to(program, "nonsense\r\n");
    wait_for_text(receiver.process->err_path, "refused request 1");
    assert_contains(stop_receiver(receiver)->err, "open connections: 1");

    send_to(program, read_file(odd));
    const struct outcome *outcome = wait_for_exit(program);
    assert_status(outcome, 0);
    g_assert_cmpint(g_ascii_strtoll(outcome->out, NULL, 10), ==, count_requests(odd));
}

static void test_command(void)
{
    const char *command = format("%s < '%s'", workload("replayer"), fixture("odd.conn0.http"));
    const struct outcome *outcome = run_pavcore("-r", "io:write.bytes > 0", "--set",
                                                "libiotrace.listen=0", "--", "sh", "-c", command);
    assert_status(outcome, 0);
    g_assert_cmpuint(count_findings(outcome), ==, 3);
}

static void test_addresses(void)
{
    const struct outcome *outcome = run_pavcore("-c", "small-io", "--set", "libiotrace.listen=x");
    assert_status(outcome, 2);
    assert_contains(outcome->err, "is not a place to listen");

    struct receiver receiver = start_receiver("io-merge.max-size=0");
    outcome = run_pavcore("-c", "small-io", "--set", format("libiotrace.listen=%s", receiver.port));
    assert_status(outcome, 1);
    assert_contains(outcome->err, "cannot listen on");
    stop_receiver(receiver);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/receiver/connections-out-of-order", test_connections_out_of_order);
    add_test("/receiver/bad-requests", test_bad_requests);
    add_test("/receiver/wrong-token", test_wrong_token);
    add_test("/receiver/overload", test_overload);
    add_test("/receiver/program-outlives-the-run", test_program_outlives_the_run);
    add_test("/receiver/command", test_command);
    add_test("/receiver/addresses", test_addresses);
    return g_test_run();
}
