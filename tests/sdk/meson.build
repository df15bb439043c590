shared_module('faulty', 'faulty.c', name_prefix: '', dependencies: sdk)

# The tests build these outside the tree. Here they get the project's warnings and lint.
static_library(
  'outsiders',
  'stranger.cpp',
  template_sources,
  dependencies: sdk,
  override_options: ['cpp_std=c++17'],
)

tests += {'name': 'loader', 'sources': files('test-loader.c')}
tests += {'name': 'sdk', 'sources': files('test-sdk.c'), 'plugins': ['table']}
