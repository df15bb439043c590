#include "refusal.h"

#include <errno.h>
#include <glib.h>
#include <inttypes.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* The values of perf_event_paranoid up to which a user may see this much. Only distributions have
 * higher ones: Debian's default is 3, and Ubuntu's 4. */
enum { SEES_TRACEPOINTS = -1, SEES_MACHINE = 0, SEES_KERNEL = 1, SEES_USER_SPACE = 2 };

#define UNKNOWN INT64_MIN

static int64_t read_setting(const char *name)
{
    g_autofree char *path = g_strconcat("/proc/sys/kernel/", name, NULL);
    g_autofree char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? g_ascii_strtoll(text, NULL, 10) : UNKNOWN;
}

static uint64_t read_limit(int resource)
{
    struct rlimit limit = {0};
    getrlimit(resource, &limit);
    return limit.rlim_cur;
}

static char *explain_to_root(int64_t paranoid)
{
    return g_strdup_printf(
        "kernel.perf_event_paranoid is %" PRId64 ", and this root lacks the capability or is "
        "confined; start the container with `--cap-add SYS_ADMIN`%s",
        paranoid,
        paranoid > SEES_USER_SPACE ? " (CAP_PERFMON is not enough above 2)"
                                   : " or, from Linux 5.8 on, `--cap-add PERFMON`");
}

static char *explain_privilege(const struct perf_event_attr *attr)
{
    int64_t paranoid = read_setting("perf_event_paranoid");
    if (paranoid == UNKNOWN)
        return g_strdup("kernel.perf_event_paranoid cannot be read; run pavcore with sudo");
    if (geteuid() == 0)
        return explain_to_root(paranoid);
    int needed = attr->size == 0 || attr->exclude_kernel ? SEES_USER_SPACE : SEES_KERNEL;
    if (attr->type == PERF_TYPE_TRACEPOINT)
        needed = SEES_TRACEPOINTS;
    if (paranoid > needed)
        return g_strdup_printf(
            "kernel.perf_event_paranoid is %" PRId64 "%s; run pavcore with "
            "sudo, or allow this to every user with `sudo sysctl "
            "kernel.perf_event_paranoid=%d`",
            paranoid,
            paranoid > SEES_USER_SPACE ? ", which refuses everyone without CAP_SYS_ADMIN" : "",
            needed);
    return g_strdup_printf(
        "kernel.perf_event_paranoid is %" PRId64 ", which allows this only on "
        "processes of your own%s; run pavcore with sudo",
        paranoid,
        paranoid > SEES_MACHINE ? " (-a needs `sudo sysctl kernel.perf_event_paranoid=0`)" : "");
}

static char *explain_settings(const struct perf_event_attr *attr)
{
    int64_t most = read_setting("perf_event_max_sample_rate");
    if (!attr->freq || most == UNKNOWN || attr->sample_freq <= (uint64_t)most)
        return g_strdup("the kernel does not take this event with these settings");
    return g_strdup_printf("kernel.perf_event_max_sample_rate is %" PRId64 "; lower `frequency`, "
                           "or run `sudo sysctl kernel.perf_event_max_sample_rate=%" PRIu64 "`",
                           most, (uint64_t)attr->sample_freq);
}

static char *advise_descriptors(uint64_t needed)
{
    return g_strdup_printf("the limit is %" PRIu64 "; put `sudo prlimit --nofile=%" PRIu64 "` "
                           "before pavcore, or `LimitNOFILE=%" PRIu64 "` into its unit",
                           read_limit(RLIMIT_NOFILE), needed, needed);
}

static char *explain(const struct perf_event_attr *attr, int error)
{
    bool is_hardware =
        attr->size > 0 && (attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE);
    switch (error) {
    case EACCES:
    case EPERM:
        return explain_privilege(attr);
    case ENOENT:
    case ENODEV:
    case EOPNOTSUPP:
        return g_strdup(is_hardware ? "this machine has no such hardware counter, as is usual in a "
                                      "virtual machine; cpu-clock works everywhere"
                                    : "this kernel cannot sample it");
    case EMFILE:
        return advise_descriptors(2 * read_limit(RLIMIT_NOFILE));
    case ENFILE:
        return g_strdup("the machine is out of descriptors; see `sysctl fs.file-nr`");
    case ENOSYS:
        return g_strdup("this kernel was built without CONFIG_PERF_EVENTS");
    default:
        return explain_settings(attr);
    }
}

char *attr_explain(const struct perf_event_attr *attr, int error)
{
    g_autofree char *why = explain(attr, error);
    return g_strdup_printf("%s; %s", g_strerror(error), why);
}

/* All of a user's runs share the kernel's allowance, so what they hold now has to stay. */
char *refusal_explain_memory(uint64_t size)
{
    int64_t allowed = MAX(read_setting("perf_event_mlock_kb"), 0);
    return g_strdup_printf("too little memory may be locked: kernel.perf_event_mlock_kb is %" PRId64
                           " for each CPU, which all of a user's runs share, and `ulimit -l` is "
                           "%" PRIu64 "; run pavcore with sudo, or run `sudo sysctl "
                           "kernel.perf_event_mlock_kb=%" PRIu64 "`",
                           allowed, read_limit(RLIMIT_MEMLOCK) / 1024, allowed + size / 1024);
}

/* The folder has a link for each thread, and two of its own. Asking takes no descriptor. */
static uint64_t count_threads(int32_t tid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task", tid);
    struct stat status;
    return stat(path, &status) == 0 && status.st_nlink > 2 ? status.st_nlink - 2 : 1;
}

char *refusal_explain_descriptors(int32_t tid, uint64_t n_events, uint64_t n_cpus)
{
    enum { FOR_RINGS_PER_CPU = 8, FOR_THE_REST = 256 };
    uint64_t n_threads = count_threads(tid);
    uint64_t cost = n_threads * n_events * n_cpus;
    uint64_t needed = cost + FOR_RINGS_PER_CPU * n_cpus + FOR_THE_REST;
    g_autofree char *advice = advise_descriptors(MAX(needed, 2 * read_limit(RLIMIT_NOFILE)));
    return g_strdup_printf("%s: attaching takes %" PRIu64 " descriptors (%" PRIu64
                           " threads x %" PRIu64 " events x %" PRIu64 " CPUs), and %s",
                           g_strerror(EMFILE), cost, n_threads, n_events, n_cpus, advice);
}
