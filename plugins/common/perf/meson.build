common_perf_needs = [common_threads, common_tracepoints, symbols]
common_perf = declare_dependency(
  link_with: static_library(
    'perf',
    files(
      'channel.c',
      'counters.c',
      'order.c',
      'profile-events.c',
      'profile-recording.c',
      'profiler.c',
      'record.c',
      'rows.c',
      'scan.c',
      'sieve.c',
      'stacks.c',
      'stream.c',
      'word.c',
    ),
    dependencies: [plugin_base, common_perf_needs],
    pic: true,
  ),
  dependencies: common_perf_needs,
)
