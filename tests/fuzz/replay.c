/* Stands in for libFuzzer: gives the target each file, whole and then cut short. */
#include "targets.h"

#include <glib.h>
#include <stdio.h>

/* Beyond its headers a recording repeats itself, so there the cuts are further apart. */
enum { CUT_EVERYWHERE = 1536, STRIDE = 13 };

static void replay(const char *path)
{
    g_autofree char *bytes = NULL;
    size_t size;
    if (!g_file_get_contents(path, &bytes, &size, NULL))
        g_error("cannot read %s", path);
    for (ssize_t cut = (ssize_t)size; cut >= 0; cut -= cut > CUT_EVERYWHERE ? STRIDE : 1) {
        fprintf(stderr, "== %zd bytes of %s\n", cut, path);
        LLVMFuzzerTestOneInput((const uint8_t *)bytes, (size_t)cut);
    }
}

int main(int argc, char **argv)
{
    LLVMFuzzerInitialize(&argc, &argv);
    for (int i = 1; i < argc; i++)
        replay(argv[i]);
    return 0;
}
