# An installed pavcore finds its files relative to itself, so that the prefix can be moved.
bin_dir = get_option('prefix') / get_option('bindir')
from_bin_dir = ['realpath', '--no-symlinks', '--canonicalize-missing', '--relative-to', bin_dir]
plugins_from_bin = run_command(from_bin_dir, get_option('prefix') / plugin_dir, check: true)
pipelines_from_bin = run_command(from_bin_dir, get_option('prefix') / data_dir / 'pipelines', check: true)

core_dependencies = [sdk, glib, json_glib, dependency('yaml-0.1'), dependency('dl')]

core_library = static_library(
  'core',
  'config/arguments.c',
  'config/node.c',
  'config/options.c',
  'config/pipeline.c',
  'config/rule.c',
  'config/yaml.c',
  'describe.c',
  'graph.c',
  'host.c',
  'instance.c',
  'message.c',
  'paths.c',
  'plan/binding.c',
  'plan/checks.c',
  'plan/demand.c',
  'plan/entries.c',
  'plan/files.c',
  'plan/functions.c',
  'plan/inputs.c',
  'plan/loader.c',
  'plan/planner.c',
  'plan/plugin.c',
  'plan/search.c',
  'plan/wiring.c',
  'pool.c',
  'run/command.c',
  'run/counters.c',
  'run/dispatch.c',
  'run/engine.c',
  'run/findings.c',
  'run/groups.c',
  'run/history.c',
  'run/queue.c',
  'run/row.c',
  'run/select.c',
  'run/signals.c',
  'run/stream.c',
  'run/summary.c',
  'run/target.c',
  c_args: [
    '-DBINDIR="@0@"'.format(bin_dir),
    '-DPLUGINS_FROM_BINDIR="@0@"'.format(plugins_from_bin.stdout().strip()),
    '-DPIPELINES_FROM_BINDIR="@0@"'.format(pipelines_from_bin.stdout().strip()),
  ],
  dependencies: core_dependencies,
)

core = declare_dependency(include_directories: '.', link_with: core_library, dependencies: core_dependencies)
core_main = files('main.c')
tsan_shim = files('../tests/tsan/glib.c')
if get_option('b_sanitize') == 'thread'
  core_main += tsan_shim
endif
