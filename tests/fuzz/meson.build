fuzzer_sources = files('targets.c', 'baseline.c', 'receiver.c', 'span-merge.c')
if not get_option('libfuzzer')
  fuzzer_sources += files('replay.c')
endif
# The span library is compiled again, since it is otherwise never built with a sanitiser.
fuzzer_sources += span_sources
fuzzer_dependencies = [core, plugin_base, libiotrace_input, relational_analysis, jsmn]
corpus_define = '-DCORPUS="@0@/corpus"'.format(meson.current_source_dir())

tests += {
  'name': 'corpus',
  'sources': files('test-corpus.c'),
  'c_args': corpus_define,
  'plugins': ['etl', 'eventpipe', 'exec', 'libiotrace', 'perf-data', 'relational', 'spans', 'table', 'trace-dat'],
}
