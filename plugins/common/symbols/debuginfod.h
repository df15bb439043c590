/* Files from the servers in DEBUGINFOD_URLS. If that is not set, nothing is even loaded. */
#pragma once

/* Each blocks, and returns the new path of a copy in libdebuginfod's cache; or NULL. */
char *debuginfod_fetch_debug_file(const char *build_id);
char *debuginfod_fetch_binary(const char *build_id);
