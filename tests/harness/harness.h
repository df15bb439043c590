/* What every test suite shares: a scratch folder, paths, skips, and running pavcore.
 * Whatever these functions return lives until the test ends. */
#pragma once

#include <json-glib/json-glib.h>
#include <stdbool.h>

/* Runs the test with an empty folder of its own as the working directory. */
void add_test(const char *path, void (*test)(void));

/* Frees a string when the test ends, and returns it. */
const char *keep(char *text);
#define format(...) keep(g_strdup_printf(__VA_ARGS__))

const char *source_path(const char *relative);
const char *build_path(const char *relative);
/* A program from the `workloads` list of a meson.build. */
const char *workload(const char *name);

/* Returns `path`. */
const char *write_file(const char *path, const char *text);
const char *read_file(const char *path);

/* Each skips the test with a reason, and returns false or NULL, if the machine lacks the thing. */
bool need_root(void);
const char *need_program(const char *name);
/* The folders from scripts/install-runtimes whose names match a glob such as "java-*", in order and
 * ending with NULL. It skips the test if there are none. */
const char *const *runtime_folders(const char *glob);
/* A file under the `shared` folder beside the checkout, or under $PAVCORE_SHARED. */
const char *need_shared(const char *relative);

#define ARGS(...) ((const char *const[]){__VA_ARGS__, NULL})

struct outcome {
    int status; /* The exit status, or 128 plus the signal. */
    const char *out;
    const char *err;
    JsonArray *findings; /* From --audit, which the harness adds, as it does --stats. */
    JsonObject *stats;   /* NULL if the run never started. */
};

/* A program in the background, with its output going to files. */
struct process {
    GPid pid;
    int input; /* A pipe to its standard input. */
    const char *out_path;
    const char *err_path;
    const char *audit_path;
    const char *stats_path;
};

struct process *start_program(const char *const *argv);
struct process *start_pavcore_with(const char *const *arguments);
/* Closes its input and waits. The test fails if a sanitiser reported anything. */
const struct outcome *wait_for_exit(struct process *process);
/* Waits until the file holds `text`; the test fails after three minutes. */
void wait_for_text(const char *path, const char *text);

/* A loop that pauses after each round, and fails the test if it goes on for minutes. */
#define WAIT_WHILE(condition)                                                                      \
    for (gint64 began = g_get_monotonic_time(); (condition); pause_or_fail(began, #condition))
void pause_or_fail(gint64 began, const char *condition);

#define start_pavcore(...) start_pavcore_with(ARGS(__VA_ARGS__))
#define run_pavcore(...) wait_for_exit(start_pavcore(__VA_ARGS__))
#define run_program(...) wait_for_exit(start_program(ARGS(__VA_ARGS__)))
/* Runs a shell command, in which `pavcore` is the one just built. */
const struct outcome *run_shell(const char *command);
/* Likewise, with a few hundred megabytes of memory and a minute of CPU time for each process. */
const struct outcome *run_capped(const char *command);
/* Starts a shell command that root runs as a user without any rights. */
#define RUN_AS_NOBODY "setpriv --reuid=65534 --regid=65534 --clear-groups "

/* Skips the test, and returns false, if the run said that the kernel gives no user frames. */
bool need_user_frames(const struct outcome *outcome);

JsonNode *parse_json(const char *text);
guint count_findings(const struct outcome *outcome);
JsonObject *finding_at(const struct outcome *outcome, guint index);
/* The functions of a finding's stack, innermost first, as "write < flush_log < main". */
const char *stack_of(JsonObject *finding);

/* The member at the end of a path of keys; the test fails if there is none. */
JsonNode *member_at(JsonObject *object, const char *const *keys);
#define int_at(object, ...) json_node_get_int(member_at(object, ARGS(__VA_ARGS__)))
#define double_at(object, ...) json_node_get_double(member_at(object, ARGS(__VA_ARGS__)))
#define text_at(object, ...) json_node_get_string(member_at(object, ARGS(__VA_ARGS__)))
/* That member of every finding, a text or a number, as "1 2.5 7". */
const char *each_finding(const struct outcome *outcome, const char *const *keys);
#define all_at(outcome, ...) each_finding(outcome, ARGS(__VA_ARGS__))

#define assert_contains(text, part) check_text(G_STRLOC, text, part, true)
#define assert_lacks(text, part) check_text(G_STRLOC, text, part, false)
/* Shows the program's standard error if the status is another. */
#define assert_status(outcome, expected) check_status(G_STRLOC, outcome, expected)
#define assert_shell(command) assert_status(run_shell(command), 0)
void check_text(const char *place, const char *text, const char *part, bool present);
void check_status(const char *place, const struct outcome *outcome, int expected);
