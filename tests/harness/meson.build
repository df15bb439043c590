harness = declare_dependency(
  include_directories: '.',
  dependencies: [glib, json_glib],
  link_with: static_library(
    'harness',
    'browser.c',
    'firefox.c',
    'harness.c',
    'outcome.c',
    c_args: [
      '-DSOURCE_ROOT="@0@"'.format(meson.project_source_root()),
      '-DBUILD_ROOT="@0@"'.format(meson.project_build_root()),
    ],
    dependencies: [glib, json_glib],
  ),
)
