/* A sample gets its own walk or none, also when its neighbours look the same. */
#include "common/walkers/backlog.h"

enum { TID = 7, SP = 0x7000, PC = 0x4000, START = 1000000000 };

static struct walk_header at(int64_t offset)
{
    return (struct walk_header){.tid = TID, .sp = SP, .pc = PC, .time = START + offset};
}

static struct backlog *with_walks_at_10_20_30(int64_t since)
{
    struct backlog *backlog = backlog_new();
    g_test_queue_destroy((GDestroyNotify)backlog_free, backlog);
    static const int offsets[] = {10, 30, 20};
    for (size_t i = 0; i < G_N_ELEMENTS(offsets); i++) {
        struct walk_header walk = at(offsets[i]);
        walk.since = START + since;
        backlog_add(backlog, &walk, sizeof walk);
    }
    return backlog;
}

/* Each of these two gives the walk's offset, or 0. */
static int64_t earlier(const struct backlog *backlog, struct walk_header sample)
{
    const struct walk_header *walk = backlog_find_earlier(backlog, &sample);
    return walk ? walk->time - START : 0;
}

static int64_t later(const struct backlog *backlog, struct walk_header sample)
{
    const struct walk_header *walk = backlog_find_later(backlog, &sample);
    return walk ? walk->time - START : 0;
}

static void test_neighbours(void)
{
    const struct backlog *backlog = with_walks_at_10_20_30(0);
    g_assert_cmpint(earlier(backlog, at(29)), ==, 20);
    g_assert_cmpint(earlier(backlog, at(20)), ==, 20);
    g_assert_cmpint(earlier(backlog, at(9)), ==, 0);
    g_assert_cmpint(later(backlog, at(11)), ==, 20);
    g_assert_cmpint(later(backlog, at(20)), ==, 20);
    g_assert_cmpint(later(backlog, at(31)), ==, 0);
}

static void test_strangers(void)
{
    const struct backlog *backlog = with_walks_at_10_20_30(0);
    struct walk_header other_thread = at(25), deeper = at(25), elsewhere = at(25);
    other_thread.tid++;
    deeper.sp -= 8;
    elsewhere.pc++;
    g_assert_cmpint(earlier(backlog, other_thread), ==, 0);
    g_assert_cmpint(earlier(backlog, deeper), ==, 0);
    g_assert_cmpint(later(backlog, elsewhere), ==, 0);
    g_assert_cmpint(earlier(backlog, at(START)), ==, 0);
}

static void test_preempted(void)
{
    const struct backlog *backlog = with_walks_at_10_20_30(-START);
    g_assert_cmpint(later(backlog, at(-20000000)), ==, 10);
    g_assert_cmpint(later(backlog, at(-BACKLOG_GRACE_NS)), ==, 0);
}

static void test_missing_walks(void)
{
    struct backlog *backlog = with_walks_at_10_20_30(5);
    g_assert_cmpint(later(backlog, at(4)), ==, 0);
    g_assert_cmpint(later(backlog, at(6)), ==, 10);

    backlog_note_losses(backlog, (struct walk_losses){START + 24, START + 25});
    g_assert_cmpint(later(backlog, at(23)), ==, 0);
    g_assert_cmpint(earlier(backlog, at(26)), ==, 0);
    g_assert_cmpint(later(backlog, at(26)), ==, 30);
    g_assert_cmpint(earlier(backlog, at(21)), ==, 20);
    g_assert_true(backlog_was_losing(backlog, START + 23));
}

static void test_forgetting(void)
{
    struct backlog *backlog = with_walks_at_10_20_30(0);
    backlog_forget(backlog, START + 15 + BACKLOG_GRACE_NS, NULL, NULL);
    g_assert_cmpint(later(backlog, at(9)), ==, 0);
    g_assert_cmpint(earlier(backlog, at(11)), ==, 0);
    g_assert_cmpint(later(backlog, at(19)), ==, 20);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/walks/neighbours", test_neighbours);
    g_test_add_func("/walks/strangers", test_strangers);
    g_test_add_func("/walks/preempted", test_preempted);
    g_test_add_func("/walks/missing", test_missing_walks);
    g_test_add_func("/walks/forgetting", test_forgetting);
    return g_test_run();
}
