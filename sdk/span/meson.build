span_sources = files('family.c', 'file.c', 'import.c', 'record.c', 'session.c', 'write.c')

# Static, so that a program that uses it needs nothing at run time.
span_library = static_library(
  'pavcore-span',
  span_sources,
  include_directories: sdk_include,
  dependencies: [threads, jsmn],
  # Its users are not built with a sanitiser.
  override_options: ['b_sanitize=none'],
  install: true,
)
span = declare_dependency(include_directories: sdk_include, link_with: span_library, dependencies: threads)

if jsmn.found()
  install_headers('../include/pavcore/span.h', subdir: 'pavcore')
  pkgconfig.generate(
    name: 'pavcore-span',
    description: 'Named, nested measurements of the steps of a program',
    libraries: ['-L${libdir}', '-lpavcore-span', '-pthread'],
  )
endif

span_command = files('command.c')
workloads += {'name': 'steps', 'sources': files('workloads/steps.c'), 'dependencies': [span]}
workloads += {'name': 'span-cost', 'sources': files('workloads/span-cost.c'), 'dependencies': [span]}
tests += {'name': 'span', 'sources': files('test-span.c'), 'plugins': ['spans']}
