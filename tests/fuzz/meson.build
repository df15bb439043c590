fuzzer_sources = files('targets.c')
fuzzer_dependencies = [core, plugin_base]
if not get_option('libfuzzer')
  fuzzer_sources += files('replay.c')
endif
if 'relational' in built_plugins
  fuzzer_sources += files('baseline.c')
  fuzzer_dependencies += relational_analysis
endif
