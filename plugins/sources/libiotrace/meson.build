# From bytes to calls, which a fuzzer needs too.
libiotrace_input = declare_dependency(
  link_with: static_library(
    'libiotrace-input',
    [
      'connection.c',
      'decoder.c',
      'functions.c',
      'heap.c',
      'joiner.c',
      'log-line.c',
      'names.c',
      'point.c',
      'reader.c',
      'record.c',
      'sorter.c',
    ],
    dependencies: [plugin_base, common_io, common_parse_json, http_parser],
  ),
  dependencies: [common_io, common_parse_json, http_parser],
)

plugins += {
  'name': 'libiotrace',
  'sources': files('emitter.c', 'libiotrace.c', 'receiver.c', 'recording.c', 'server.c'),
  'dependencies': [libiotrace_input],
}
tests += {
  'name': 'libiotrace',
  'sources': files('test-libiotrace.c'),
  'plugins': ['libiotrace', 'io-merge'],
}
tests += {
  'name': 'libiotrace-receiver',
  'sources': files('test-receiver.c'),
  'plugins': ['libiotrace', 'io-merge'],
}
workloads += {'name': 'iotrace-maker', 'sources': files('workloads/iotrace-maker.c')}
workloads += {'name': 'replayer', 'sources': files('workloads/replayer.c')}
