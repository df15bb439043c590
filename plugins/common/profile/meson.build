common_profile = declare_dependency(
  link_with: static_library('profile', 'metric.c', 'profile.c', 'stacks.c', dependencies: plugin_base),
)
