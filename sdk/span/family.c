/* What /proc says of this process's ancestors. */
#include "internal.h"

#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PATH_SIZE = 320, MOST_GENERATIONS = 256 };

struct ancestor {
    pid_t pid;
    pid_t parent;
    uint32_t tag; /* Of its pid and start time, so that a reused pid has another. */
};

static char *read_proc(pid_t pid, const char *file, size_t *size)
{
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, file);
    return pav_span_read_file(path, size);
}

static struct ancestor look_up(pid_t pid)
{
    enum { PARENT_FIELD = 4, START_TIME_FIELD = 22 };
    struct ancestor ancestor = {.pid = pid};
    size_t size;
    char *stat = pid > 0 ? read_proc(pid, "stat", &size) : NULL;
    uint64_t start_time = 0;
    const char *at = stat ? strrchr(stat, ')') : NULL;
    for (int field = 3; at && field <= START_TIME_FIELD && (at = strchr(at + 1, ' ')); field++) {
        if (field == PARENT_FIELD)
            ancestor.parent = (pid_t)strtol(at, NULL, 10);
        start_time = strtoull(at, NULL, 10);
    }
    free(stat);
    ancestor.tag = (start_time << 22 ^ (uint64_t)pid) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
    return ancestor;
}

static bool has_child(pid_t pid, const char *tid, pid_t child)
{
    char file[PATH_SIZE - 32];
    snprintf(file, sizeof file, "task/%s/children", tid);
    size_t size;
    char *list = read_proc(pid, file, &size);
    long listed = 0;
    for (char *at = list; at && (listed = strtol(at, &at, 10)) > 0 && listed != child;)
        continue;
    free(list);
    return listed == child;
}

pid_t pav_span_spawning_thread(pid_t ancestor)
{
    struct ancestor child = look_up(getpid());
    for (int i = 0; i < MOST_GENERATIONS && child.parent > 0 && child.parent != ancestor; i++)
        child = look_up(child.parent);

    char path[PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%d/task", ancestor);
    DIR *threads = child.parent == ancestor ? opendir(path) : NULL;
    pid_t tid = 0;
    for (const struct dirent *entry; threads && !tid && (entry = readdir(threads));)
        if (has_child(ancestor, entry->d_name, child.pid))
            tid = (pid_t)strtol(entry->d_name, NULL, 10);
    if (threads)
        closedir(threads);
    return tid;
}

static bool started_with(pid_t pid, const char *setting)
{
    static const char prefix[] = PAV_SPANS_VARIABLE "=";
    size_t size = 0;
    char *environment = read_proc(pid, "environ", &size);
    bool found = false;
    for (size_t at = 0; environment && at < size && !found; at += strlen(environment + at) + 1)
        found = strncmp(environment + at, prefix, strlen(prefix)) == 0 &&
                strcmp(environment + at + strlen(prefix), setting) == 0;
    free(environment);
    return found;
}

/* Whether it is known to write no dump of its own. */
static bool is_launcher(pid_t pid)
{
    static const char *const names[] = {"sh",    "bash",  "dash",   "zsh",  "make",
                                        "ninja", "xargs", "find",   "sudo", "timeout",
                                        "time",  "flock", "busybox"};
    char link[PATH_SIZE], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/%d/exe", pid);
    const char *name = readlink(link, path, sizeof path - 1) > 0 ? strrchr(path, '/') : NULL;
    bool found = false;
    for (size_t i = 0; name && i < sizeof names / sizeof *names; i++)
        found |= strcmp(name + 1, names[i]) == 0;
    return found;
}

struct pav_span_run pav_span_find_run(const char *setting, bool siblings)
{
    struct ancestor self = look_up(getpid()), top = self;
    bool has_rival = false;
    for (int i = 0; i < MOST_GENERATIONS && started_with(top.parent, setting); i++) {
        top = look_up(top.parent);
        has_rival |= !is_launcher(top.pid);
    }
    uint32_t above = siblings ? look_up(top.parent).tag : top.tag;
    /* A shell runs its last command in its own place, so the top may be this very process. */
    return top.pid == self.pid ? (struct pav_span_run){above, top.tag, has_rival}
                               : (struct pav_span_run){top.tag, above, has_rival};
}
