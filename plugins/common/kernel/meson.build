common_kernel = declare_dependency(
  link_with: static_library(
    'kernel',
    files('constants.c', 'platform.c', 'syscalls.c'),
    dependencies: plugin_base,
    pic: true,
  ),
)
