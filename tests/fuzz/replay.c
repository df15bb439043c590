/* Stands in for libFuzzer: gives the target each file, whole and then cut short at every byte. */
#include "targets.h"

#include <glib.h>
#include <stdio.h>

static void replay(const char *path)
{
    g_autofree char *bytes = NULL;
    size_t size;
    if (!g_file_get_contents(path, &bytes, &size, NULL))
        g_error("cannot read %s", path);
    do {
        fprintf(stderr, "== %zu bytes of %s\n", size, path);
        LLVMFuzzerTestOneInput((const uint8_t *)bytes, size);
    } while (size-- > 0);
}

int main(int argc, char **argv)
{
    LLVMFuzzerInitialize(&argc, &argv);
    for (int i = 1; i < argc; i++)
        replay(argv[i]);
    return 0;
}
