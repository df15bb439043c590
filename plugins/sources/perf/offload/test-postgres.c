/* The text of a slow query, from Debian's stripped PostgreSQL while it runs. */
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness.h"

#define BIN "/usr/lib/postgresql/15/bin/"
#define SLOW_QUERIES                                                                               \
    "latency(usdt:postgresql:query__start, usdt:postgresql:query__done) > 10ms show str(arg0)"

static struct process *start_session(void)
{
    g_autofree char *folder = g_get_current_dir();
    return start_program(ARGS(BIN "psql", "-XAt", "-h", folder, "-U", "nobody", "postgres"));
}

static void ask(const struct process *session, const char *query, const char *answer)
{
    const char *line = format("%s\n", query);
    g_assert_cmpint(write(session->input, line, strlen(line)), ==, strlen(line));
    wait_for_text(session->out_path, answer);
}

static void test_slow_query(void)
{
    if (!need_root() || !need_program("setpriv") || !need_program(BIN "postgres"))
        return;
    g_assert_no_errno(chmod(".", 0777));
    assert_shell(RUN_AS_NOBODY BIN "initdb --no-sync --no-locale -A trust data");
    struct process *server = start_program(ARGS(
        "sh", "-c", "exec " RUN_AS_NOBODY BIN "postgres -D data -k \"$PWD\" -c listen_addresses="));
    wait_for_text(server->err_path, "ready to accept connections");
    struct process *early = start_session();
    ask(early, "SELECT 'connected';", "connected");

    struct process *pavcore =
        start_pavcore("-p", format("%d", server->pid), "--children", "-r", SLOW_QUERIES);
    wait_for_text(pavcore->err_path, "watching");
    struct process *late = start_session();
    const char *lengthy = format("SELECT 'third', pg_sleep(0.05), '%05000d';", 0);
    ask(early, "SELECT 'first', pg_sleep(0.05);", "first");
    ask(late, "SELECT 'second', pg_sleep(0.05);", "second");
    ask(late, lengthy, "third");
    wait_for_text(pavcore->out_path, "'third'");
    kill(pavcore->pid, SIGINT);
    const struct outcome *outcome = wait_for_exit(pavcore);
    assert_contains(outcome->out, "SELECT 'first', pg_sleep(0.05);");
    g_assert_cmpstr(
        all_at(outcome, "fields", "str(arg0)"), ==,
        format("SELECT 'first', pg_sleep(0.05); SELECT 'second', pg_sleep(0.05); %.4095s",
               lengthy));

    ask(late, "SELECT 'unharmed';", "unharmed");
    wait_for_exit(early);
    wait_for_exit(late);
    kill(server->pid, SIGINT);
    assert_status(wait_for_exit(server), 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/bpf-postgres/slow-query", test_slow_query);
    return g_test_run();
}
