/* The processes of one .etl file. Windows soon uses a pid again, so they go by pid and time. */
#pragma once

#include "records.h"

#include "common/dotnet/process.h"

struct processes;

struct processes *processes_new(void);
void processes_free(struct processes *processes);

/* First: takes in a process record, or notes the pid of an event of the runtime, in any order. */
void processes_learn(struct processes *processes, const struct process_record *record,
                     uint64_t ticks);
void processes_note_runtime(struct processes *processes, uint32_t pid);
/* Then: applies -p, lists the .NET processes, and says whether any of them is selected. */
bool processes_select(struct processes *processes, struct pav_instance *self, GString *list);
/* From then on: the process that wrote a record, or NULL if it is not selected. */
struct dotnet_process *processes_find(const struct processes *processes, uint32_t pid,
                                      uint64_t ticks);
