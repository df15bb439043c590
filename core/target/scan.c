#include "target/scan.h"

#include "base/paths.h"
#include "target/procfs.h"

#include <unistd.h>

static const int64_t FULL_SCAN_INTERVAL = 250 * PAV_MILLISECOND;

static bool is_called(struct pool *pool, pid_t pid, const GPtrArray *names, struct pav_guess *guess)
{
    size_t length = 0;
    const char *line =
        pid > 0 && pid != getpid() ? procfs_command_line(pool, pid, &length, NULL) : NULL;
    const char *comm = line ? procfs_name(pool, pid) : NULL;
    if (!comm)
        return false;
    const char *argument = strlen(line) + 1 < length ? line + strlen(line) + 1 : NULL;
    FOR_EACH (const char, name, names)
        if (strcmp(comm, name) == 0 || pav_process_matches(name, line, argument))
            return true;
    if (guess)
        pav_guess_offer(guess, comm);
    return false;
}

GArray *scan_all(struct pool *pool, const GPtrArray *names, struct pav_guess *guess)
{
    GArray *found = pool_array(pool, sizeof(pid_t));
    GPtrArray *entries = path_list_stems(pool, "/proc", "");
    FOR_EACH (const char, entry, entries) {
        pid_t pid = procfs_parse_pid(entry);
        if (is_called(pool, pid, names, guess))
            g_array_append_val(found, pid);
    }
    return found;
}

GArray *scan_again(struct rescan *rescan, struct pool *pool, const GPtrArray *names)
{
    enum { MOST_NEW = 32 };
    pid_t last = procfs_last_pid(pool);
    if (pav_now() >= rescan->next_full_scan) {
        *rescan = (struct rescan){pav_now() + FULL_SCAN_INTERVAL, {rescan->last_pids[1], last}};
        return scan_all(pool, names, NULL);
    }
    /* A process gets its name at exec, some time after its pid, so each is looked at repeatedly. */
    GArray *found = pool_array(pool, sizeof(pid_t));
    for (pid_t pid = MAX(rescan->last_pids[0], last - MOST_NEW) + 1; pid <= last; pid++)
        if (is_called(pool, pid, names, NULL))
            g_array_append_val(found, pid);
    return found;
}
