/* A traced .NET process. */
#pragma once

#include "methods.h"
#include "pause.h"

struct dotnet_process {
    int64_t pid;
    char *program; /* The executable's name, or NULL if the trace does not say. */
    char *name;    /* The same or, for `dotnet App.dll`, App. */
    struct dotnet_methods *methods;
    struct dotnet_pause pause;
    GHashTable *others; /* By pid, if this is the first process of a recording of several. */
};

/* `finder` may be NULL. */
struct dotnet_process *dotnet_process_new(int64_t pid, const struct dotnet_method_finder *finder);
void dotnet_process_free(struct dotnet_process *process);

/* The process itself if `pid` is its own or 0, and else another of its recording, which it owns.
 * NULL if there are too many. */
struct dotnet_process *dotnet_process_beside(struct dotnet_process *first, int64_t pid);

/* With a NULL `program`, that is the first word of the command line. */
void dotnet_process_set_command(struct dotnet_process *process, const char *program,
                                const char *command_line);
/* Whether the run takes this process of a recording: -p names it, or there is no -p. */
bool dotnet_process_is_selected(const struct dotnet_process *process, const struct pav_run *run);
/* Appends "App (pid 7)" to a list that is separated by commas. */
void dotnet_process_list(const struct dotnet_process *process, GString *list);
/* Fails because -p names none of the processes in such a list. */
int32_t dotnet_fail_selection(struct pav_instance *self, const GString *list);

/* A Linux or Windows path without its folder and its .dll or .exe, to g_free. */
char *dotnet_path_stem(const char *path);
