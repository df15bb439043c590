#include "harness.h"

static void test_top(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome =
        run_pavcore("-c", "top", "--", workload("chores"), "60", "300", "150", "40");
    assert_status(outcome, 0);
    g_assert_true(g_regex_match_simple("% +chores +dust *\n.*% +chores +mop *\n.*% +chores +sweep",
                                       outcome->out, 0, 0));
    g_assert_true(g_regex_match_simple(" 40 .*usleep < nap < main", outcome->out, 0, 0));
}

static void test_profile_ends_with_a_few(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome =
        run_pavcore("-c", "profile", "--", workload("chores"), "0", "200", "0", "0");
    assert_contains(outcome->err, "running in dust");
    g_assert_cmpstr(outcome->out, ==, "");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/hotspots/top", test_top);
    add_test("/hotspots/profile-ends-with-a-few", test_profile_ends_with_a_few);
    return g_test_run();
}
