/* Turning spans on, and where they go. The outermost process writes the file that was asked for.
 * Each of its descendants leaves a dump in a folder beside that, for its nearest ancestor to merge.
 */
#include "internal.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* What the path of the dump is followed by in that of an inbox. */
#define INBOX_SUFFIX ".%016" PRIx64 ".parts"

enum { INBOX_SUFFIX_LENGTH = sizeof ".0123456789abcdef.parts" - 1, LONGEST_PATH = PATH_MAX - 128 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    char setting[LONGEST_PATH]; /* As it was given, */
    char path[LONGEST_PATH];    /* and made absolute. */
    char inbox[PATH_MAX - 64];  /* Where children leave their dumps. */
    char outbox[PATH_MAX - 64]; /* The parent's inbox; empty in the outermost process. */
    pid_t spawning_thread;
    pid_t forking_thread;
    struct pav_span_run run;
    struct pav_span_clock clock;
    struct pav_span_import *imports;
    struct pav_span_import *earlier; /* Read once, so that a second dump does not repeat itself. */
    bool dumped;
} session;

void pav_span_complain(const char *path, const char *what, const char *if_invalid)
{
    const char *cause = errno == EINVAL && if_invalid ? if_invalid : strerror(errno);
    char shown[PATH_MAX];
    snprintf(shown, sizeof shown, "%s", path);
    for (char *c = shown; *c; c++)
        if (iscntrl((unsigned char)*c))
            *c = '?';
    fprintf(stderr, "pavcore-span: %s: cannot %s: %s\n", shown, what, cause);
}

/* Takes the baseline, and names the inbox. */
static void begin(void)
{
    struct pav_span_clock *clock = &session.clock;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    clock->origin = pav_span_now();
    clock->baseline = (double)now.tv_sec + (double)now.tv_nsec / 1e9;
    if (getrandom(clock->random, sizeof clock->random, GRND_NONBLOCK) != sizeof clock->random)
        clock->random[0] = clock->random[1] = (uint64_t)clock->origin * getpid();
    clock->run = clock->random[0] >> 32;
    snprintf(session.inbox, sizeof session.inbox, "%s" INBOX_SUFFIX, session.path,
             clock->random[0]);
}

static void before_fork(void)
{
    pthread_mutex_lock(&lock);
    session.forking_thread = gettid();
}

static void after_fork_in_parent(void)
{
    pthread_mutex_unlock(&lock);
}

/* The environment is left alone, as setenv is not safe here. What this child starts therefore
 * reports to the parent. */
static void after_fork_in_child(void)
{
    pthread_mutex_unlock(&lock);
    pav_spans_forget();
    while (session.imports) {
        struct pav_span_import *import = session.imports;
        session.imports = import->next;
        pav_span_import_free(import);
    }
    memcpy(session.outbox, session.inbox, sizeof session.outbox);
    session.spawning_thread = session.forking_thread;
    begin();
}

void pav_spans_finish(void)
{
    if (pav_spans_dump() != 0)
        pav_span_complain(session.path, "write the spans", NULL);
    if (pav_spans_dropped() > 0)
        fprintf(stderr,
                "pavcore-span: %" PRIu64 " spans were dropped: beyond 1 GiB of them, more than 256 "
                "deep, or a mark outside any span\n",
                pav_spans_dropped());
}

/* Returns its pid, or 0 if this process is the outermost. */
static pid_t join_parent(void)
{
    const char *parent = secure_getenv(PAV_SPANS_PARENT_VARIABLE);
    char *at = NULL;
    pid_t pid = parent ? (pid_t)strtol(parent, &at, 10) : 0;
    size_t length = strlen(session.path);
    /* A child that was given a file of its own writes that. */
    if (pid <= 0 || *at++ != ':' || strncmp(at, session.path, length) != 0 ||
        strlen(at) != length + INBOX_SUFFIX_LENGTH)
        return 0;
    memcpy(session.outbox, at, length + INBOX_SUFFIX_LENGTH + 1);
    session.spawning_thread = pav_span_spawning_thread(pid);
    return pid;
}

static void invite_children(void)
{
    char parent[PATH_MAX];
    snprintf(parent, sizeof parent, "%d:%s", getpid(), session.inbox);
    setenv(PAV_SPANS_VARIABLE, session.path, 1);
    setenv(PAV_SPANS_PARENT_VARIABLE, parent, 1);
}

/* A dump is renamed into place, which must not befall a device, a pipe or a link to one. */
static bool may_replace(const char *path)
{
    struct stat status;
    return *path && (lstat(path, &status) != 0 || S_ISREG(status.st_mode));
}

int pav_spans_start(const char *path)
{
    if (pav_spans_on_)
        return 0;
    if (!may_replace(path)) {
        errno = EINVAL;
        return -1;
    }
    char folder[PATH_MAX] = "";
    if (*path != '/' && !getcwd(folder, sizeof folder))
        return -1;
    if (snprintf(session.path, LONGEST_PATH, "%s%s%s", folder, *folder ? "/" : "", path) >=
        LONGEST_PATH) {
        errno = ENAMETOOLONG;
        return -1;
    }
    snprintf(session.setting, sizeof session.setting, "%s", path);
    begin();
    pid_t parent = join_parent();
    if (!parent)
        session.run = pav_span_find_run(path, false);

    /* A second copy of the library in one process may be unloaded, so it takes no children. */
    if (parent != getpid())
        invite_children();
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
    atexit(pav_spans_finish);
    pav_spans_on_ = 1;
    return 0;
}

void pav_spans_start_from_environment(void)
{
    const char *path = secure_getenv(PAV_SPANS_VARIABLE);
    if (path && *path && pav_spans_start(path) != 0)
        pav_span_complain(path, "take spans",
                          "it is not a regular file; name one in " PAV_SPANS_VARIABLE);
}

void pav_spans_join_siblings(void)
{
    if (!*session.outbox)
        session.run = pav_span_find_run(session.setting, true);
}

/* A dump that comes again, perhaps with more in it, takes the place of its earlier self. */
static void add_import(struct pav_span_import *import)
{
    struct pav_span_import **place = &session.imports;
    while (*place &&
           !((*place)->baseline == import->baseline && (*place)->n_spans > 0 &&
             import->n_spans > 0 && strcmp((*place)->spans[0].id, import->spans[0].id) == 0))
        place = &(*place)->next;
    import->next = *place ? (*place)->next : NULL;
    pav_span_import_free(*place);
    *place = import;
}

int pav_spans_merge(const char *path)
{
    if (!pav_spans_on_)
        return 0;
    struct pav_span_import *import = pav_span_import_read(path);
    if (!import)
        return -1;
    import->parent = pav_span_innermost();
    pthread_mutex_lock(&lock);
    add_import(import);
    pthread_mutex_unlock(&lock);
    return 0;
}

/* The innermost span that was open on a thread, or on any if that is 0, when a child loaded. */
static const struct pav_span *span_at(pid_t tid, double unix_time)
{
    int64_t time = session.clock.origin + (int64_t)((unix_time - session.clock.baseline) * 1e9);
    const struct pav_span *best = NULL;
    for (const struct pav_span_thread *thread = pav_span_threads(); thread; thread = thread->next) {
        if (tid && thread->tid != tid)
            continue;
        for (const struct pav_span *span = thread->first; span && span->start <= time;
             span = span->next)
            if ((!span->end || span->end >= time) && (!best || span->start >= best->start))
                best = span;
    }
    return best;
}

/* A child's dump is called THREAD-RANDOM.json. */
static void collect_children(void)
{
    DIR *inbox = opendir(session.inbox);
    for (const struct dirent *entry; inbox && (entry = readdir(inbox));) {
        const char *ending = strrchr(entry->d_name, '.');
        char path[PATH_MAX + NAME_MAX];
        snprintf(path, sizeof path, "%s/%s", session.inbox, entry->d_name);
        if (!ending || strcmp(ending, ".json") != 0)
            continue;
        struct pav_span_import *import = pav_span_import_read(path);
        if (!import) {
            pav_span_complain(path, "merge it", "it is not a whole dump");
            continue;
        }
        import->parent = span_at((pid_t)strtol(entry->d_name, NULL, 10), import->baseline);
        add_import(import);
        unlink(path);
    }
    if (inbox)
        closedir(inbox);
    rmdir(session.inbox);
}

static int dump_for_parent(void)
{
    if (!pav_span_threads() && !session.imports)
        return 0;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%d-%016" PRIx64 ".json", session.outbox,
             session.spawning_thread, session.clock.random[0]);
    mkdir(session.outbox, 0777);
    return pav_span_write(path, &session.clock, NULL, session.imports);
}

/* The dump that earlier steps of this run have left, or NULL. */
static struct pav_span_import *read_earlier_steps(void)
{
    enum { TAG_DIGITS = 8 };
    struct pav_span_import *earlier = pav_span_import_read(session.path);
    char digits[TAG_DIGITS + 1] = "";
    if (earlier && earlier->n_spans > 0)
        snprintf(digits, sizeof digits, "%.8s", earlier->spans[0].id);
    uint32_t tag = strtoul(digits, NULL, 16);
    bool same_run = *digits && (tag == session.run.tag || tag == session.run.other_tag);
    session.clock.run = same_run ? tag : session.run.tag;
    if (same_run)
        return earlier;
    pav_span_import_free(earlier);
    return NULL;
}

static int dump_outermost(void)
{
    /* Steps may end at the same moment. The dump itself is replaced, so it cannot hold the lock. */
    char lock_path[PATH_MAX];
    snprintf(lock_path, sizeof lock_path, "%s.pavcore-lock", session.path);
    int fd = pav_span_lock_file(lock_path);
    if (fd < 0)
        return -1;
    if (!session.dumped)
        session.earlier = read_earlier_steps();
    session.dumped = true;
    int result = pav_span_write(session.path, &session.clock, session.earlier, session.imports);
    /* If the rival overwrites the dump, this tells a reader what is missing. */
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s.steps", session.path);
    if (result == 0 && session.run.has_rival)
        result = pav_span_write(copy, &session.clock, session.earlier, session.imports);
    pav_span_unlock_file(lock_path, fd);
    return result;
}

int pav_spans_dump(void)
{
    if (!pav_spans_on_)
        return 0;
    pthread_mutex_lock(&lock);
    collect_children();
    int result = *session.outbox ? dump_for_parent() : dump_outermost();
    pthread_mutex_unlock(&lock);
    return result;
}
