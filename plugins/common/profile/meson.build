common_profile = declare_dependency(
  link_with: static_library('profile', 'metric.c', 'profile.c', 'stacks.c', 'totals.c', dependencies: plugin_base),
)
