/* For tests that use the source in framed.c. */
#pragma once

#include "harness.h"

/* The arguments that add the source to a run. */
#define FRAMED                                                                                     \
    "--plugin-dir", install_framed(), "-c",                                                        \
        write_file("framed.yaml", "sources: [{plugin: framed}]\n")

static inline const char *install_framed(void)
{
    assert_status(run_program("install", "-D", workload("libframed.so"), "plugins/framed.so"), 0);
    return "plugins";
}
