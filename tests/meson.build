if not get_option('tests')
  subdir_done()
endif

add_languages('cpp', native: false)

subdir('harness')
subdir('workloads')
subdir('e2e')
subdir('generated')
subdir('fuzz')
subdir('sdk')
subdir('docs')
subdir('torture')
subdir('runtimes')

# Programs to watch are built as users build theirs: optimised, and never with a sanitiser.
foreach workload : workloads
  build_target(
    workload['name'],
    workload['sources'],
    target_type: workload.get('type', 'executable'),
    c_args: ['-fvisibility=default', workload.get('args', [])],
    cpp_args: workload.get('args', []),
    link_args: workload.get('link_args', []),
    dependencies: [threads, workload.get('dependencies', [])],
    override_options: ['b_sanitize=none', 'optimization=2', 'debug=true'] + workload.get('options', []),
  )
endforeach

foreach suite : tests
  # A suite is left out with the plugins that it needs.
  runnable = true
  foreach name : suite.get('plugins', [])
    runnable = runnable and name in built_plugins
  endforeach
  if runnable
    test(
      suite['name'],
      executable(
        'test-' + suite['name'],
        suite['sources'],
        c_args: suite.get('c_args', []),
        dependencies: [harness, plugin_base, suite.get('dependencies', [])],
      ),
      args: ['--tap', '--keep-going'],
      protocol: 'tap',
      timeout: 1800,
      priority: suite.get('slow', false) ? 1 : 0,
      is_parallel: suite.get('parallel', true),
    )
  endif
endforeach

# Never built here, but so known to the linter.
static_library('tsan-shim', tsan_shim, dependencies: glib, build_by_default: false)
