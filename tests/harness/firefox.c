/* Drives Firefox with its Marionette protocol: JSON messages, each after its length and a colon,
 * over a socket on loopback. */
#include "firefox.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>

struct firefox {
    GPid pid;
    FILE *replies;
    int last_id;
};

/* It picks its own port, and can look up no host. */
static const char PREFERENCES[] = "user_pref('marionette.port', 0);\n"
                                  "user_pref('network.dns.disabled', true);\n"
                                  "user_pref('network.proxy.type', 0);\n"
                                  "user_pref('network.trr.mode', 5);\n"
                                  "user_pref('network.captive-portal-service.enabled', false);\n"
                                  "user_pref('network.connectivity-service.enabled', false);\n"
                                  "user_pref('dom.ipc.processPrelaunch.enabled', false);\n";

static const char *receive(struct firefox *firefox)
{
    char *prefix = NULL;
    size_t capacity = 0;
    if (getdelim(&prefix, &capacity, ':', firefox->replies) < 0)
        g_error("Firefox has gone");
    size_t length = g_ascii_strtoull(keep(prefix), NULL, 10);
    char *text = g_malloc0(length + 1);
    g_assert_cmpuint(fread(text, 1, length, firefox->replies), ==, length);
    return keep(text);
}

const char *firefox_call(struct firefox *firefox, const char *command, const char *parameters)
{
    enum { ERROR = 2, RESULT = 3 };
    const char *message = format("[0,%d,\"%s\",{%s}]", ++firefox->last_id, command, parameters);
    dprintf(fileno(firefox->replies), "%zu:%s", strlen(message), message);
    const char *text = receive(firefox);
    JsonArray *reply = json_node_get_array(parse_json(text));
    if (!json_array_get_null_element(reply, ERROR))
        g_error("Firefox: %s: %s", message, text);
    JsonObject *result = json_array_get_object_element(reply, RESULT);
    JsonNode *value = result ? json_object_get_member(result, "value") : NULL;
    return value && JSON_NODE_HOLDS_VALUE(value) ? json_node_get_string(value) : NULL;
}

static void die_with_the_test(void *unused)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static void firefox_quit(void *pointer)
{
    struct firefox *firefox = pointer;
    firefox_call(firefox, "Marionette:Quit", "\"flags\":[\"eForceQuit\"]");
    fclose(firefox->replies);
    waitpid(firefox->pid, NULL, 0);
    g_free(firefox);
}

static uint16_t wait_for_port(const char *profile)
{
    const char *path = format("%s/MarionetteActivePort", profile);
    WAIT_WHILE (!g_file_test(path, G_FILE_TEST_EXISTS) || !*read_file(path))
        continue;
    return (uint16_t)g_ascii_strtoull(read_file(path), NULL, 10);
}

struct firefox *firefox_start(const char *program)
{
    const char *profile =
        keep(g_canonicalize_filename(g_mkdtemp((char[]){".firefox-XXXXXX"}), NULL));
    write_file(format("%s/user.js", profile), PREFERENCES);
    const char *const *argv =
        ARGS(program, "--headless", "--marionette", "--no-remote", "--profile", profile);
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "HOME", profile, TRUE);

    struct firefox *firefox = g_new0(struct firefox, 1);
    g_autoptr(GError) error = NULL;
    g_spawn_async(NULL, (char **)argv, environment,
                  G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL |
                      G_SPAWN_STDERR_TO_DEV_NULL,
                  die_with_the_test, NULL, &firefox->pid, &error);
    g_assert_no_error(error);

    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons(wait_for_port(profile)),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    g_assert_no_errno(fd);
    g_assert_no_errno(connect(fd, (struct sockaddr *)&address, sizeof address));
    firefox->replies = fdopen(fd, "r");
    receive(firefox); /* Its greeting. */
    firefox_call(firefox, "WebDriver:NewSession", "");
    g_test_queue_destroy(firefox_quit, firefox);
    return firefox;
}
