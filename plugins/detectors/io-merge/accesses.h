/* The accesses whose latest transfer may become the first of a pair, and the files that they share.
 */
#pragma once

#include "hosts.h"
#include "savings.h"

struct file {
    uint64_t id;
    unsigned n_accesses;
    GQueue waiting;        /* The accesses whose verdicts follow this file's calls. */
    struct touch latest;   /* The call that ends last, which may outlast the start of later ones, */
    uint64_t latest_owner; /* and its access. */
};

struct access {
    uint64_t id;
    struct file *file;
    GList in_file; /* Its data is NULL unless it is linked. */
    GList in_table;
    struct name_use *name; /* NULL if the trace does not name its host and file. */
    GQuark host;

    /* The latest transfer, if `verdict.first.effects` is set. */
    struct verdict verdict;
    const struct pav_event *event;
    int64_t time;
    int64_t pid;
    int64_t tid;

    struct run run;
    struct file_total *total; /* NULL until its first pair. */
    uint32_t layers;          /* The effects that chose `total`. */
};

struct access_table {
    struct savings *savings;
    GHashTable *accesses;
    GHashTable *files;
    GQueue by_use; /* The most recently used comes first. */
    uint64_t *forgotten;
};

void access_table_init(struct access_table *table, struct savings *savings);
/* Reports nothing. */
void access_table_clear(struct access_table *table);
/* Ends every access. */
void access_table_end_all(struct access_table *table);
struct file *access_table_file(struct access_table *table, uint64_t id);

/* NULL if there is none. */
struct access *access_find(struct access_table *table, uint64_t id);
/* May end the access that has been idle longest. */
struct access *access_add(struct access_table *table, uint64_t id, uint64_t file_id);
/* Reports its run, if it has one. */
void access_end_run(struct access_table *table, struct access *access);
/* Likewise, and frees it. */
void access_end(struct access_table *table, struct access *access);
/* Makes `first` its latest transfer. */
void access_wait(struct access *access, const struct touch *first);

/* Shows a call to the file's other accesses. */
void file_observe(struct file *file, uint64_t access, const struct touch *call);
