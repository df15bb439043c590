fuzzer_sources = files('targets.c', 'baseline.c', 'count-baseline.c', 'interpreters.c', 'receiver.c', 'span-merge.c')
fuzzer_sources += files('providers.c') + hotspot_sources + dotnet_unwind_sources
fuzzer_sources += files('usdt.c', '../../plugins/common/probes/usdt-notes.c')
if not get_option('libfuzzer')
  fuzzer_sources += files('replay.c')
endif
# The span library is compiled again, since it is otherwise never built with a sanitiser.
fuzzer_sources += span_sources
fuzzer_dependencies = [core, plugin_base, common_walkers, libiotrace_input, relational_analysis, jsmn]
fuzzer_sources += files('debug-info.c')
fuzzer_dependencies += declare_dependency(
  compile_args: '-DHAVE_LIBDW=@0@'.format(libdw.found().to_int()),
  dependencies: [symbols, symbols_libraries],
)
corpus_define = '-DCORPUS="@0@/corpus"'.format(meson.current_source_dir())

tests += {
  'name': 'corpus', 'slow': true,
  'sources': files('test-corpus.c'),
  'c_args': corpus_define,
  'plugins': ['callgrind', 'etl', 'eventpipe', 'exec', 'libiotrace', 'perf-data', 'relational', 'spans', 'table', 'trace-dat'],
}
