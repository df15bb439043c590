/* The tables on a real terminal, which tmux provides. */
#include "actions/stack/framed.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { WIDTH = 60, HEIGHT = 24 };

struct terminal {
    struct process *server;
    int rows; /* Standard input of pavcore. */
};

#define tmux(...) run_program("tmux", "-u", "-N", "-S", "socket", __VA_ARGS__)

/* Runs pavcore with `arguments` in a shell, which then prints "ended". */
static bool terminal_start(struct terminal *terminal, const char *arguments)
{
    if (!need_program("tmux"))
        return false;
    g_assert_cmpint(mkfifo("rows", 0600), ==, 0);
    terminal->server = start_program(
        ARGS("env", "LC_ALL=C.UTF-8", "tmux", "-D", "-u", "-S", "socket", "-f", "/dev/null"));
    const char *command = format("echo before; '%s' %s <rows; echo ended; exec cat",
                                 build_path("pavcore"), arguments);
    for (int tries = 0; tmux("new-session", "-d", "-x", format("%d", WIDTH), "-y",
                             format("%d", HEIGHT), "sh", "-c", command)
                            ->status != 0;
         tries++) {
        g_assert_cmpint(tries, <, 1000);
        g_usleep(50 * G_TIME_SPAN_MILLISECOND);
    }
    terminal->rows = open("rows", O_WRONLY | O_CLOEXEC); /* Waits for the shell to open it. */
    return true;
}

static void terminal_feed(const struct terminal *terminal, const char *rows)
{
    g_assert_cmpint(write(terminal->rows, rows, strlen(rows)), ==, strlen(rows));
}

static guint count_of(const char *text, const char *part)
{
    g_auto(GStrv) pieces = g_strsplit(text, part, -1);
    return g_strv_length(pieces) - 1;
}

/* The screen and all that has scrolled off it, with wrapped lines joined, once it shows `text` so
 * many times. It may be caught in mid-draw, so wait for the last thing that is drawn. */
static const char *wait_for_screen(const char *text, guint times)
{
    for (int tries = 0;; tries++) {
        const char *screen = tmux("capture-pane", "-p", "-J", "-S", "-")->out;
        if (count_of(screen, text) >= times)
            return screen;
        if (tries == 1000)
            g_error("the terminal never showed \"%s\":\n%s", text, screen);
        g_usleep(50 * G_TIME_SPAN_MILLISECOND);
    }
}

static const char *terminal_end(const struct terminal *terminal)
{
    close(terminal->rows);
    const char *screen = wait_for_screen("ended", 1);
    kill(terminal->server->pid, SIGTERM);
    wait_for_exit(terminal->server);
    return screen;
}

static void test_redraws_and_spares_other_output(void)
{
    struct terminal terminal;
    if (!terminal_start(&terminal,
                        "-i - -r 'max(row.v) by k : top' -r 'min(row.v) by k : top(rows=1)' "
                        "-r 'row.v > 100 show v : alert'"))
        return;
    terminal_feed(&terminal, "time,k,v\n0,first,1\n1.1,second,2\n");
    wait_for_screen("first", 2);

    terminal_feed(&terminal, "1.2,loud,999\n");
    wait_for_screen("v=999", 1);
    terminal_feed(&terminal, "2.1,third,3\n");
    assert_lacks(wait_for_screen("[2.000000 s]", 2), "first");

    const char *screen = terminal_end(&terminal);
    g_assert_true(g_str_has_prefix(screen, "before\n"));
    assert_contains(screen, "rule-3  row.v > 100 show v : alert\n  row.v = 999\n");
    g_assert_cmpint(count_of(screen, "] rule-1"), ==, 1);
    g_assert_cmpint(count_of(screen, "] rule-2"), ==, 1);
    g_assert_cmpint(count_of(screen, "third"), ==, 2);
}

static void test_last_whole_window_stays(void)
{
    struct terminal terminal;
    if (!terminal_start(&terminal, "-i - -r 'count(row) by k : top' 2>/dev/null"))
        return;
    terminal_feed(&terminal, "time,k\n0,busy\n0.5,busy\n1.1,stray\n");
    const char *screen = terminal_end(&terminal);
    assert_contains(screen, "busy");
    assert_lacks(screen, "stray");
}

static void test_fits(void)
{
    struct terminal terminal;
    if (!terminal_start(&terminal, "-i - -r 'count(row) by k : top(rows=100)' 2>/dev/null"))
        return;
    terminal_feed(&terminal, "time,k\n");
    for (int row = 0; row < 200; row++)
        terminal_feed(&terminal, format("%d,%03d-日本%0*d\n", row / 50, row % 50, WIDTH, 0));
    wait_for_screen("[3.000000 s] rule-1", 1);
    const char *screen = wait_for_screen(" more", 1);
    g_assert_true(g_str_has_prefix(screen, "before\n"));
    g_assert_cmpint(count_of(screen, "\n"), <=, HEIGHT);
    guint shown = count_of(screen, "0…\n");
    g_assert_cmpint(shown, >, HEIGHT / 2);
    assert_contains(screen,
                    format("  %u  %u.0%%  … %u more", 50 - shown, 100 - 2 * shown, 50 - shown));
    g_assert_cmpint(count_of(terminal_end(&terminal), "rule-1"), ==, 1);
}

static void test_buckets_are_merged_to_fit(void)
{
    struct terminal terminal;
    if (!terminal_start(&terminal, "-i - -r 'hist(row.v, 1s) : top'"))
        return;
    terminal_feed(&terminal, "time,v\n");
    for (int power = 0; power < 30; power++)
        terminal_feed(&terminal, format("0,%d\n", 1 << power));
    const char *screen = terminal_end(&terminal);
    assert_contains(screen, "[1, 8) ");
    assert_contains(screen, "[134217728, 1073741824)  3 ");
}

static void test_stacks_shrink_to_a_line(void)
{
    install_framed();
    write_file("p.yaml", "sources: [{plugin: framed}]\n");
    struct terminal terminal;
    if (!terminal_start(&terminal, "--plugin-dir plugins -c p.yaml "
                                   "-r 'count(call) by stack, n : top(sort=n)'"))
        return;
    const char *screen = terminal_end(&terminal);
    assert_contains(screen, "  98  rare\\x1b (a.h:3) < walk");
    assert_contains(screen, "  90  walk (a.c:41) < libc");
}

static void test_appends_on_request(void)
{
    struct terminal terminal;
    if (!terminal_start(&terminal, "-i - -r 'max(row.v) by k : top(redraw=false)'"))
        return;
    terminal_feed(&terminal, "time,k,v\n0,first,1\n1.1,second,2\n");
    wait_for_screen("first", 1);
    const char *screen = terminal_end(&terminal);
    assert_contains(screen, "first");
    assert_contains(screen, "second");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/terminal/redraws-and-spares-other-output", test_redraws_and_spares_other_output);
    add_test("/terminal/last-whole-window-stays", test_last_whole_window_stays);
    add_test("/terminal/fits", test_fits);
    add_test("/terminal/buckets-are-merged-to-fit", test_buckets_are_merged_to_fit);
    add_test("/terminal/stacks-shrink-to-a-line", test_stacks_shrink_to_a_line);
    add_test("/terminal/appends-on-request", test_appends_on_request);
    return g_test_run();
}
