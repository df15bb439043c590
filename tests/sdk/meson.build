shared_module('faulty', 'faulty.c', name_prefix: '', dependencies: sdk)

# The tests build these outside the tree. Here they get the project's warnings and lint.
static_library(
  'outsiders',
  'namesake.c',
  'stranger.cpp',
  template_sources,
  dependencies: sdk,
  override_options: ['cpp_std=c++17'],
)

tests += {'name': 'loader', 'sources': files('test-loader.c')}
tests += {'name': 'precedence', 'sources': files('test-precedence.c')}
tests += {'name': 'sdk', 'sources': files('test-sdk.c'), 'plugins': ['table']}
tests += {'name': 'contract', 'sources': files('test-contract.c', '../../plugins/actions/influx/tests/servers.c'), 'plugins': ['etl', 'perf', 'relational', 'webhook', 'prometheus']}
