plugins += {
  'name': 'libiotrace',
  'sources': files(
    'connection.c',
    'decoder.c',
    'emitter.c',
    'functions.c',
    'heap.c',
    'libiotrace.c',
    'log-line.c',
    'names.c',
    'point.c',
    'reader.c',
    'receiver.c',
    'record.c',
    'recording.c',
    'server.c',
    'sorter.c',
  ),
  'dependencies': [common_io, common_parse_json, http_parser],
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
