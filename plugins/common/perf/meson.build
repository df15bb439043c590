common_perf_needs = [common_threads, common_timeline, common_tracepoints, symbols]
common_perf = declare_dependency(
  link_with: static_library(
    'perf',
    files(
      'cgroups.c',
      'channel.c',
      'counters.c',
      'gaps.c',
      'namespace.c',
      'order.c',
      'profile-events.c',
      'profile-recording.c',
      'profiler.c',
      'record.c',
      'rows.c',
      'scheduler-inputs.c',
      'scheduler.c',
      'stream.c',
      'tasks.c',
      'word.c',
    ),
    dependencies: [plugin_base, common_perf_needs],
    pic: true,
  ),
  dependencies: common_perf_needs,
)
