/* The Python module, alone and together with the C library. */
#include "harness.h"

static const struct outcome *run_python(const char *prefix, const char *script)
{
    g_setenv("PYTHONPATH", source_path("sdk/python"), TRUE);
    g_setenv("PYTHONDONTWRITEBYTECODE", "1", TRUE);
    write_file("script.py", format("import pavcore\nfrom pavcore import mark, span\n%s", script));
    const struct outcome *outcome = run_shell(format("%s python3 script.py", prefix));
    assert_status(outcome, 0);
    return outcome;
}

/* The paths of the spans, sorted, and separated by commas. */
static const char *paths(void)
{
    const struct outcome *outcome =
        run_shell("pavcore -i run.json -r 'span : json' | jq -r .fields.path | LC_ALL=C sort | "
                  "paste -sd, | tr -d '\\n'");
    assert_lacks(outcome->err, "error");
    assert_lacks(outcome->err, "warning");
    return outcome->out;
}

static const char *record(const char *script)
{
    g_assert_cmpstr(run_python("PAVCORE_SPANS=run.json", script)->err, ==, "");
    g_assert_cmpstr(run_shell("ls -d run.json*")->out, ==, "run.json\n");
    return paths();
}

static void test_nesting(void)
{
    const char *script = "@span('Call', message='x')\n"
                         "def call(n):\n"
                         "    return call(n - 1) if n else 7\n"
                         "def numbers():\n"
                         "    with span('Generator'): yield 1\n"
                         "with span('Pack', jobs=4, text='\"\\udcff\\n'):\n"
                         "    assert call(1) == 7 and call.__name__ == 'call'\n"
                         "    mark('Clean')\n"
                         "    try:\n"
                         "        with span('Fail'): raise KeyError\n"
                         "    except KeyError: pass\n"
                         "    pending = numbers(); next(pending)\n"
                         "pending.close()\n"
                         "with span('Last'): pass\n";
    run_python("", script);
    g_assert_cmpstr(run_shell("ls")->out, ==, "script.py\n");
    g_assert_cmpstr(record(script), ==,
                    "Clean,Clean/Fail,Clean/Generator,Last,Pack,Pack/Call,Pack/Call/Call");
    assert_shell(
        "python3 -c \"import json; s = {v.get('msg'): v for v in "
        "json.load(open('run.json')).values()};"
        "assert s['Pack']['tend'] == s['Clean']['tstart'] and s['Pack']['extra']['jobs'] == '4'\"");
}

static void test_threads_and_tasks(void)
{
    const char *script = "import asyncio, threading\n"
                         "@span('Fetch')\n"
                         "async def fetch(name):\n"
                         "    with span(name):\n"
                         "        await asyncio.sleep(0.01)\n"
                         "        mark(name + '2')\n"
                         "        await asyncio.sleep(0)\n"
                         "async def main():\n"
                         "    with span('All'): await asyncio.gather(fetch('a'), fetch('b'))\n"
                         "asyncio.run(main())\n"
                         "def work(parent):\n"
                         "    pavcore.adopt(parent)\n"
                         "    for _ in range(2):\n"
                         "        with span('Work'): pass\n"
                         "with span('Main') as parent:\n"
                         "    for given in parent, None:\n"
                         "        thread = threading.Thread(target=work, args=[given])\n"
                         "        thread.start(); thread.join()\n";
    g_assert_cmpstr(record(script), ==,
                    "All,All/Fetch,All/Fetch,All/Fetch/a,All/Fetch/a2,All/Fetch/b,All/Fetch/b2,"
                    "Main,Main/Work,Main/Work,Work,Work");
}

static void test_children(void)
{
    const char *script =
        "import multiprocessing, os, subprocess, sys\n"
        "@span('Task')\n"
        "def task(n): pass\n"
        "if __name__ == '__main__':\n"
        "    with span('Run'):\n"
        "        subprocess.run(['pavcore-span', 'C', '--', 'python3', '-c', 'import script; "
        "script.task(0)'])\n"
        "    for method in 'fork', 'spawn':\n"
        "        context = multiprocessing.get_context(method)\n"
        "        with span(method), context.Pool(1) as pool: pool.map(task, [1, 2])\n"
        "    with span('Process'):\n"
        "        child = multiprocessing.get_context('fork').Process(target=task, args=[0])\n"
        "        child.start(); child.join()\n"
        "    with span('Fork'):\n"
        "        if os.fork() == 0: task(0); sys.exit()\n"
        "        os.wait()\n";
    g_assert_cmpstr(record(script), ==,
                    "Fork,Fork/Task,Process,Process/Task,Run,Run/C,Run/C/Task,"
                    "fork,fork/Task,fork/Task,spawn,spawn/Task,spawn/Task");
}

static void test_steps_of_a_script(void)
{
    write_file("steps.sh", "pavcore-span First -- true; \"$@\"; pavcore-span Last -- true; true");
    for (int run = 0; run < 2; run++) {
        run_python("PAVCORE_SPANS=run.json sh steps.sh", "with span('Python'): pavcore.dump()\n");
        g_assert_cmpstr(paths(), ==, "First,Last,Python");
    }
    assert_contains(run_python("pavcore -r span --", "with span('Live'): pass\n")->out, "msg=Live");
}

static void test_nothing_is_lost_in_silence(void)
{
    assert_contains(run_python("PAVCORE_SPANS=run.json", "mark('Alone')\n")->err,
                    "1 spans were dropped");
    assert_contains(run_python("PAVCORE_SPANS=no/run.json", "")->err, "cannot write the spans");
    assert_contains(run_python("PAVCORE_SPANS=/dev/null", "")->err, "not a regular file");
}

static void test_a_parent_that_writes_its_own_dump(void)
{
    write_file("own.py", "import json, os, subprocess, time\n"
                         "baseline = time.time()\n"
                         "subprocess.run(['pavcore-span', 'Child', '--', 'true'])\n"
                         "subprocess.run(['python3', 'script.py'])\n"
                         "own = {'parent': None, 'msg': 'Own', 'extra': {}, 'tstart': 0, 'tend': "
                         "time.time() - baseline}\n"
                         "json.dump({'a': own, '__meta__': {'baseline': baseline}}, "
                         "open(os.environ['PAVCORE_SPANS'], 'w'))\n");
    run_python("", "with span('Python'): pass\n");
    assert_shell("PAVCORE_SPANS=run.json python3 own.py");
    assert_contains(run_pavcore("-i", "run.json", "-r", "span")->err,
                    "lacks 2 spans of the program's children");
    assert_contains(run_shell("pavcore -r span -- python3 own.py")->err,
                    "lacks 2 spans of the program's children");

    assert_shell("sed -i /json.dump/d own.py && PAVCORE_SPANS=run.json python3 own.py");
    g_assert_cmpstr(paths(), ==, "Child,Python");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/python/nesting", test_nesting);
    add_test("/python/threads-and-tasks", test_threads_and_tasks);
    add_test("/python/children", test_children);
    add_test("/python/steps-of-a-script", test_steps_of_a_script);
    add_test("/python/nothing-is-lost-in-silence", test_nothing_is_lost_in_silence);
    add_test("/python/a-parent-that-writes-its-own-dump", test_a_parent_that_writes_its_own_dump);
    return g_test_run();
}
