/* Builds and drives the workloads, each of which prints "ready" and then obeys a command a line. */
#pragma once

#include "harness.h"

const char *runtime_workload(const char *name);
/* Returns the shell command that runs NAME.cs. */
const char *build_dotnet(const char *folder, const char *name);
/* These two build Paths for a runtime's folder, and start it. `options` are for the shell: the
 * JVM's own, or variables for .NET. */
struct process *start_java(const char *folder, const char *options);
struct process *start_dotnet(const char *folder, const char *options);
struct process *start_script(const char *command);

/* Returns what it prints, once that includes "done". */
const char *tell(const struct process *program, const char *command);

struct process *attach_with(const struct process *program, const char *const *arguments);
#define attach(program, ...) attach_with(program, ARGS(__VA_ARGS__))
/* Ends a pavcore that has to succeed, and leaves its target running. */
const struct outcome *detach(struct process *pavcore);

/* Has the program make one large write, and returns the finding. `printed` may be NULL. */
JsonObject *catch_write(const struct process *program, const char **printed);
/* Has the program work under a profile, and checks the stacks against its known call paths. */
void check_profile(const struct process *program, const char *command);
