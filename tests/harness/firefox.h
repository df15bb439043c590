/* Headless Firefox, for browser.c. It lives until the test ends. */
#pragma once

#include "harness.h"

struct firefox;

struct firefox *firefox_start(const char *program);
/* Runs a command such as "WebDriver:Navigate", and returns its value if that is text. `parameters`
 * are the members of a JSON object. The test fails if the command does. */
const char *firefox_call(struct firefox *firefox, const char *command, const char *parameters);
