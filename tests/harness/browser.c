/* Drives Chromium with its DevTools protocol: JSON messages, each ended by a NUL, over two pipes.
 */
#include "browser.h"

#include "firefox.h"

#include <glib-unix.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>

struct browser {
    struct firefox *firefox; /* If set, it takes the place of Chromium. */
    GPid pid;
    FILE *commands;
    FILE *replies;
    int last_id;
    const char *session;
};

static const char *quote(const char *text)
{
    g_autoptr(JsonNode) node = json_node_init_string(json_node_alloc(), text);
    return keep(json_to_string(node, FALSE));
}

static JsonObject *receive(struct browser *browser)
{
    char *text = NULL;
    size_t capacity = 0;
    if (getdelim(&text, &capacity, '\0', browser->replies) < 0)
        g_error("Chromium has gone");
    JsonObject *message = json_node_get_object(parse_json(keep(text)));
    const char *method = json_object_get_string_member_with_default(message, "method", "");
    if (json_object_has_member(message, "error") || g_str_equal(method, "Runtime.exceptionThrown"))
        g_error("Chromium: %s", text);
    return message;
}

/* `parameters` are the members of a JSON object. */
static JsonObject *call(struct browser *browser, const char *method, const char *parameters)
{
    const char *session = browser->session ? format(",\"sessionId\":\"%s\"", browser->session) : "";
    fprintf(browser->commands, "{\"id\":%d,\"method\":\"%s\",\"params\":{%s}%s}%c",
            ++browser->last_id, method, parameters, session, '\0');
    fflush(browser->commands);
    for (;;) {
        JsonObject *message = receive(browser);
        if (json_object_get_int_member_with_default(message, "id", 0) == browser->last_id)
            return json_object_get_object_member(message, "result");
    }
}

static void die_with_the_test(void *unused)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

/* Chromium quits when its pipes close. */
static void browser_close(void *pointer)
{
    struct browser *browser = pointer;
    fclose(browser->commands);
    fclose(browser->replies);
    waitpid(browser->pid, NULL, 0);
    g_free(browser);
}

static struct browser *launch(const char *program)
{
    int commands[2];
    int replies[2];
    g_assert_true(g_unix_open_pipe(commands, FD_CLOEXEC, NULL));
    g_assert_true(g_unix_open_pipe(replies, FD_CLOEXEC, NULL));
    const char *profile =
        keep(g_canonicalize_filename(g_mkdtemp((char[]){".chromium-XXXXXX"}), NULL));
    const char *const *argv =
        ARGS(program, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
             "--disable-background-networking", "--disable-component-update", "--disable-sync",
             "--remote-debugging-pipe", "--window-size=1280,900",
             format("--user-data-dir=%s", profile), "about:blank",
             /* Its sandbox refuses to run as root. */
             geteuid() == 0 ? "--no-sandbox" : NULL);

    struct browser *browser = g_new0(struct browser, 1);
    g_autoptr(GError) error = NULL;
    g_spawn_async_with_pipes_and_fds(
        NULL, argv, NULL,
        G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL,
        die_with_the_test, NULL, -1, -1, -1, (int[]){commands[0], replies[1]}, (int[]){3, 4}, 2,
        &browser->pid, NULL, NULL, NULL, &error);
    g_assert_no_error(error);
    close(commands[0]);
    close(replies[1]);
    browser->commands = fdopen(commands[1], "w");
    browser->replies = fdopen(replies[0], "r");
    g_test_queue_destroy(browser_close, browser);
    return browser;
}

struct browser *browser_open(const char *path)
{
    const char *program = need_program("chromium");
    if (!program)
        return NULL;
    struct browser *browser = launch(program);
    JsonObject *target = call(browser, "Target.createTarget", "\"url\":\"about:blank\"");
    const char *attach =
        format("\"targetId\":\"%s\",\"flatten\":true", text_at(target, "targetId"));
    browser->session = text_at(call(browser, "Target.attachToTarget", attach), "sessionId");
    call(browser, "Runtime.enable", "");
    browser_load(browser, path);
    return browser;
}

struct browser *browser_open_in_firefox(const char *path)
{
    const char *program = need_program("firefox-esr");
    if (!program)
        return NULL;
    struct browser *browser = g_new0(struct browser, 1);
    g_test_queue_free(browser);
    browser->firefox = firefox_start(program);
    browser_load(browser, path);
    return browser;
}

void browser_resize(struct browser *browser, int width)
{
    call(browser, "Emulation.setDeviceMetricsOverride",
         format("\"width\":%d,\"height\":900,\"deviceScaleFactor\":1,\"mobile\":false", width));
    browser_eval(browser, "new Promise(drawn => requestAnimationFrame(() => setTimeout(drawn)))");
}

void browser_load(struct browser *browser, const char *path)
{
    /* A new query each time, or a change of fragment alone would not load anything. */
    g_auto(GStrv) parts = g_strsplit(path, "#", 2);
    browser->last_id++;
    const char *url = format("file://%s?%d#%s", keep(g_canonicalize_filename(parts[0], NULL)),
                             browser->last_id, parts[1] ? parts[1] : "");
    const char *ready = format("complete?%d", browser->last_id);
    g_assert_true(g_file_test(parts[0], G_FILE_TEST_EXISTS));
    if (browser->firefox)
        firefox_call(browser->firefox, "WebDriver:Navigate", format("\"url\":%s", quote(url)));
    else
        call(browser, "Page.navigate", format("\"url\":%s", quote(url)));
    /* Firefox has no answer if the old page goes while it is being asked. */
    WAIT_WHILE (g_strcmp0(browser_eval(browser, "document.readyState + location.search"), ready))
        continue;
}

const char *browser_eval(struct browser *browser, const char *expression)
{
    const char *script = format("(async () => String(await (%s)))()", expression);
    if (browser->firefox)
        return firefox_call(
            browser->firefox, "WebDriver:ExecuteScript",
            format("\"script\":%s,\"args\":[]", quote(format("return %s", script))));
    JsonObject *reply = call(browser, "Runtime.evaluate",
                             format("\"expression\":%s,\"awaitPromise\":true", quote(script)));
    if (json_object_has_member(reply, "exceptionDetails"))
        g_error("%s: %s", expression, text_at(reply, "result", "description"));
    return text_at(reply, "result", "value");
}

const char *browser_text(struct browser *browser, const char *selector)
{
    return browser_eval(
        browser, format("[...document.querySelectorAll(%s)].map(e => e.textContent).join('\\n')",
                        quote(selector)));
}

/* The coordinates of a point on an element, as JSON members. */
static const char *point_on(struct browser *browser, const char *selector, double across)
{
    return browser_eval(browser, format("(e => { e.scrollIntoView({block: 'center'});"
                                        "const b = e.getBoundingClientRect();"
                                        "return `\"x\":${b.x + b.width * %f},"
                                        "\"y\":${b.y + b.height / 2}`;"
                                        "})(document.querySelector(%s))",
                                        across, quote(selector)));
}

static void use_mouse(struct browser *browser, const char *action, const char *point)
{
    call(browser, "Input.dispatchMouseEvent",
         format("\"type\":\"%s\",\"button\":\"left\",\"clickCount\":1,%s", action, point));
}

static void act_in_firefox(struct browser *browser, const char *device, const char *actions)
{
    firefox_call(browser->firefox, "WebDriver:PerformActions",
                 format("\"actions\":[{\"type\":\"%s\",\"id\":\"%s\",\"actions\":[%s]}]", device,
                        device, actions));
}

void browser_drag(struct browser *browser, const char *selector, double from, double to)
{
    const char *end = point_on(browser, selector, to);
    if (browser->firefox) {
        act_in_firefox(
            browser, "pointer",
            format("{\"type\":\"pointerMove\",%s},{\"type\":\"pointerDown\",\"button\":0},"
                   "{\"type\":\"pointerMove\",%s},{\"type\":\"pointerUp\",\"button\":0}",
                   point_on(browser, selector, from), end));
        return;
    }
    use_mouse(browser, "mousePressed", point_on(browser, selector, from));
    use_mouse(browser, "mouseMoved", end);
    use_mouse(browser, "mouseReleased", end);
}

void browser_click(struct browser *browser, const char *selector)
{
    browser_drag(browser, selector, 0.5, 0.5);
}

void browser_press(struct browser *browser, const char *key)
{
    if (browser->firefox) {
        const char *value = g_str_equal(key, "Enter") ? "\"\\uE006\"" : quote(key);
        act_in_firefox(
            browser, "key",
            format("{\"type\":\"keyDown\",\"value\":%s},{\"type\":\"keyUp\",\"value\":%s}", value,
                   value));
        return;
    }
    const char *text = g_str_equal(key, "Enter") ? "\r" : strlen(key) == 1 ? key : "";
    const char *members = format("\"key\":%s,\"text\":%s", quote(key), quote(text));
    call(browser, "Input.dispatchKeyEvent", format("\"type\":\"keyDown\",%s", members));
    call(browser, "Input.dispatchKeyEvent", format("\"type\":\"keyUp\",%s", members));
}
