#include "harness.h"

static void test_keeps_the_finding(void)
{
    const struct outcome *outcome =
        run_shell("(echo v; seq 9; yes 1) | pavcore -i - -r 'row.v > 5 : stop, json'");
    assert_status(outcome, 0);
    assert_contains(outcome->err, "rule-1 fired");
    g_assert_cmpint(int_at(json_node_get_object(parse_json(outcome->out)), "value"), ==, 6);
    assert_lacks(outcome->out, "\"value\": 7");
}

static void test_after(void)
{
    const struct outcome *outcome = run_pavcore("-i", write_file("in.csv", "v\n1\n2\n3\n"), "-r",
                                                "row.v > 0 : stop", "--set", "stop.after=2");
    g_assert_cmpstr(all_at(outcome, "value"), ==, "1 2");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/stop/keeps-the-finding", test_keeps_the_finding);
    add_test("/stop/after", test_after);
    return g_test_run();
}
