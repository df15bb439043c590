/* The core's folders depend one way only, in the order that docs/architecture.md lists them. */
#include "harness.h"

static void test_layers(void)
{
    const struct outcome *listed =
        run_shell(format("sed -n '/^| `core.` | What/,/^$/s/^| `\\([a-z]*\\)` .*/\\1/p' %s",
                         source_path("docs/architecture.md")));
    g_auto(GStrv) layers = g_strsplit(g_strchomp((char *)format("%s", listed->out)), "\n", -1);
    g_assert_cmpstr(format("%u\n", g_strv_length(layers)), ==,
                    run_shell(format("ls -d %s/*/ | wc -l", source_path("core")))->out);
    for (char **layer = layers; *layer; layer++) {
        const char *included =
            run_shell(format("grep -h '^#include \"' %s/%s/*", source_path("core"), *layer))->out;
        assert_contains(included, format("\"%s/", *layer));
        for (char **later = layer + 1; *later; later++)
            assert_lacks(included, format("\"%s/", *later));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/layers/depend-one-way", test_layers);
    return g_test_run();
}
