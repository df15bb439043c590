/* Stands in for libFuzzer: gives the target each file, and then that file cut short. */
#include "targets.h"

#include <glib.h>
#include <stdio.h>

/* A file is cut at every byte up to this size, and at as many places if it is larger. */
enum { CUTS = 128 };

static void replay(const char *path)
{
    g_autofree char *bytes = NULL;
    size_t size;
    if (!g_file_get_contents(path, &bytes, &size, NULL))
        g_error("cannot read %s", path);
    for (size_t step = size / CUTS + 1;; size -= step) {
        fprintf(stderr, "== %zu bytes of %s\n", size, path);
        LLVMFuzzerTestOneInput((const uint8_t *)bytes, size);
        if (size < step)
            break;
    }
}

int main(int argc, char **argv)
{
    LLVMFuzzerInitialize(&argc, &argv);
    for (int i = 1; i < argc; i++)
        replay(argv[i]);
    return 0;
}
