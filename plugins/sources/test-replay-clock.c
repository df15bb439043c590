/* Every source of recordings: a replay lasts as long as the recording, whichever events are used.
 */
#include "harness.h"

static void test_clock(void)
{
    static const struct {
        const char *path, *rule, *neighbour;
        guint at_least; /* More than there are windows up to the rule's last event. */
    } cases[] = {
        {"plugins/sources/libiotrace/fixtures/dd_iotrace.log", "count(io:open, 100us) < 1", "io:*",
         50},
        {"plugins/sources/eventpipe/tests/fixtures/net10-mixed.nettrace",
         "count(GC/Start, 100ms) < 1", "*", 40},
        {"tests/fuzz/corpus/etl/small.etl", "count(GC/Start, 1ms) < 1", "*", 20},
        /* Its other windows overlap a loss. */
        {"tests/fuzz/corpus/trace-dat/v7.dat", "count(task:task_newtask, 10ms) < 1", "*", 9},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *path = source_path(cases[i].path), *rule = cases[i].rule;
        const struct outcome *alone = run_pavcore("-i", path, "-r", rule);
        const struct outcome *beside = run_pavcore(
            "-i", path, "-r", rule, "-r", format("%s where tid == -5", cases[i].neighbour));
        g_test_message("%s", cases[i].path);
        g_assert_cmpuint(count_findings(alone), >=, cases[i].at_least);
        g_assert_cmpstr(all_at(alone, "time"), ==, all_at(beside, "time"));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/replay-clock/alone-and-beside", test_clock);
    return g_test_run();
}
