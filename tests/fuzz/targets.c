/* A target is a pavcore command line that runs in this process, so that whatever a parser lets
 * through also meets the code behind it. */
#include "targets.h"

#include "base/message.h"
#include "base/paths.h"
#include "host.h"
#include "plan/planner.h"
#include "run/engine.h"
#include "target/signals.h"

#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <unistd.h>

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define AUDIT "--audit", "/dev/null"
#define EVERY_EVENT "-i", "input", "-r", "* : stack", AUDIT
/* None of these writes a file, runs a command or opens a socket, whatever its options are. */
#define HARMLESS                                                                                   \
    "table threshold window window-join latency unusual iid-spike iid-change alert stack stop top"

/* Stands for the input itself. The word "input" is a file that holds it. */
static const char TEXT[] = "";

static const char EVENTS[] = "time,event,tid,size,name\n"
                             "1,begin,7,10,a\n2,end,7,4000,b\n3,begin,8,-1,a\n4,end,8,0.5,\n";

static const char METRICS[] =
    "sources:\n"
    "- &number {plugin: exec, name: number, path: input, count: 1}\n"
    "- {<<: *number, name: csv, format: csv, tags: index, rate: true, wrap: 4096}\n"
    "- {<<: *number, name: table, format: table, decimal: comma, scale: 0.001}\n"
    "- {<<: *number, name: regex, regex: '(?<key>\\w+): (?<value>.+)', tags: key}\n"
    "rules: [number, csv, table, regex]\n";

static const char CAUSE[] = "detectors: [{plugin: relational, engine: counts}]\n";

static const struct fuzz_target {
    const char *name;
    const char *plugins; /* No others are loaded. */
    const char *const *arguments;
    void (*parse)(const char *path); /* For a parser that only a live program would reach. */
} targets[] = {
    {"rules", HARMLESS, WORDS("-i", "events.csv", "-r", TEXT)},
    {"rules-file", HARMLESS, WORDS("-i", "events.csv", "--rules", "input")},
    {"pipelines", HARMLESS, WORDS("-i", "events.csv", "-c", "./input", "--check")},
    {"tables", "table threshold stack json", WORDS(EVERY_EVENT)},
    {"perf-data", "perf-data threshold stack json",
     WORDS(EVERY_EVENT, "--set", "perf-data.symfs=.")},
    {"trace-dat", "trace-dat threshold stack json", WORDS(EVERY_EVENT)},
    {"nettrace", "eventpipe threshold stack json", WORDS(EVERY_EVENT)},
    {"etl", "etl threshold stack json", WORDS(EVERY_EVENT)},
    {"libiotrace", "libiotrace io-merge threshold stack json",
     WORDS(EVERY_EVENT, "-c", "small-io", "--set", "libiotrace.buffer-size=32KiB")},
    {"callgrind", "callgrind relational threshold alert stack json",
     WORDS(EVERY_EVENT, "-i", CORPUS "/callgrind/small.out", "-c", "./cause.yaml")},
    {"hotspot", .parse = fuzz_hotspot},
    {"dotnet-unwind", .parse = fuzz_dotnet_unwind},
    {"receiver", .parse = fuzz_receiver},
    {"spans", "spans threshold stack json", WORDS(EVERY_EVENT)},
    {"span-merge", .parse = fuzz_span_merge},
    {"interpreters", .parse = fuzz_interpreters},
    {"usdt", .parse = fuzz_usdt},
    {"debug-info", .parse = fuzz_debug_info},
    {"baselines", .parse = fuzz_baseline},
    {"metrics", "exec threshold alert json", WORDS("-c", "./metrics.yaml", AUDIT)},
};

static const struct fuzz_target *target;

static void write_bytes(const char *path, const void *bytes, size_t size)
{
    unlink(path); /* Overwriting would make the file system wait for the disk. */
    FILE *file = fopen(path, "we");
    if (!file || fwrite(bytes, 1, size, file) != size || fclose(file) != 0)
        g_error("cannot write %s", path);
}

static void keep_only(struct loader *loader, const char *names)
{
    GPtrArray *wanted = word_list(loader->pool, names);
    for (guint i = loader->plugins->len; i-- > 0;) {
        const struct plugin *plugin = loader->plugins->pdata[i];
        if (!g_ptr_array_find_with_equal_func(wanted, plugin->name, g_str_equal, NULL))
            g_ptr_array_remove_index(loader->plugins, i);
    }
}

static void run_command_line(struct pool *pool, const char *plugins, char **argv, GError **error)
{
    struct arguments arguments;
    optind = 0;
    if (!arguments_parse(pool, (int)g_strv_length(argv), argv, &arguments, error))
        return;
    struct loader *loader = loader_new(pool, arguments.plugin_folders, NULL);
    g_assert(loader);
    keep_only(loader, plugins);
    struct graph *graph = graph_new(pool, arguments.pipeline, loader, &host, target_new(pool));
    struct reloader reloader;
    reloader_init(&reloader, pool, graph, &arguments);
    bool only_checks = arguments.task == TASK_CHECK;
    if (plan_run(graph, arguments.recordings, only_checks, error) && !only_checks) {
        engine_run(&reloader);
        signals_restore();
    }
    graph_destroy(graph);
    reloader_clear(&reloader);
}

static void run_target(const uint8_t *data, size_t size)
{
    struct pool pool = {0};
    GPtrArray *argv = word_list(&pool, "pavcore");
    for (const char *const *word = target->arguments; *word; word++)
        g_ptr_array_add(argv, *word == TEXT ? pool_copy(&pool, data, size) : (void *)*word);
    g_ptr_array_add(argv, NULL);
    g_autoptr(GError) error = NULL;
    run_command_line(&pool, target->plugins, (char **)argv->pdata, &error);
    if (error)
        say(PAV_LOG_ERROR, "%s", error->message);
    pool_clear(&pool);
}

/* As root, what a damaged perf.data lacks would be read from the running kernel, which takes a
 * hundred times as long as the input does. */
static void hide_the_kernel(void)
{
    path_of_own_folder(); /* In a chroot, another namespace would give it as seen from outside. */
    if (unshare(CLONE_NEWNS) != 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0)
        return;
    mount("none", "/sys/kernel", "tmpfs", MS_RDONLY, NULL);
    mount("/dev/null", "/proc/kallsyms", NULL, MS_BIND, NULL);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    hide_the_kernel();
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    write_bytes("events.csv", EVENTS, strlen(EVENTS));
    write_bytes("metrics.yaml", METRICS, strlen(METRICS));
    write_bytes("cause.yaml", CAUSE, strlen(CAUSE));
    for (target = targets; target < targets + G_N_ELEMENTS(targets); target++)
        if (g_strcmp0(target->name, g_getenv("FUZZ_TARGET")) == 0)
            return 0;
    g_error("set FUZZ_TARGET to the name of a folder in tests/fuzz/corpus");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    write_bytes("input", data, size);
    if (target->parse)
        target->parse("input");
    else
        run_target(data, size);
    return 0;
}
