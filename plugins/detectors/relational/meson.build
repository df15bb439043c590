relational_analysis = declare_dependency(
  link_with: static_library(
    'relational-analysis',
    [
      'baseline-read.c',
      'baseline-write.c',
      'cause.c',
      'census.c',
      'comparison.c',
      'diagnosis.c',
      'keys.c',
      'online.c',
      'ranking.c',
      'routines.c',
      'tracker.c',
      'tree.c',
      'walk.c',
    ],
    dependencies: [plugin_base, common_parse_json],
  ),
  dependencies: [common_output, common_parse_json, libm],
)

plugins += {
  'name': 'relational',
  'sources': files(
    'calls.c',
    'caveats.c',
    'distribution.c',
    'executable.c',
    'findings.c',
    'pair.c',
    'probe-lines.c',
    'relational.c',
    'selection.c',
    'study.c',
    'wording.c',
    'zoom.c',
  ),
  'dependencies': [relational_analysis, common_probes, libdw, capstone],
}

foreach sample : ['batch_lost', 'cache_invalidation', 'gc_false_roots', 'null_more_input', 'queue_fanout']
  # As their answers were made: plain gcc -O2 -g.
  workloads += {'name': sample, 'sources': files('samples' / sample + '.c'), 'args': ['-w']}
endforeach

sqlite = cc.find_library('sqlite3', static: true, has_headers: 'sqlite3.h', required: false)
if sqlite.found()
  workloads += {
    'name': 'sqlite_trials',
    'sources': files('workloads/sqlite_trials.c'),
    'dependencies': [sqlite, libm],
  }
endif
workloads += {'name': 'store', 'sources': files('workloads/store.c')}
workloads += {'name': 'store-second', 'sources': files('workloads/store.c'), 'args': ['-DSECOND_BUILD']}
workloads += {'name': 'retries', 'sources': files('workloads/retries.cpp')}

tests += {
  'name': 'relational-analysis',
  'sources': files('test-analysis.c'),
  'dependencies': [relational_analysis],
  'plugins': ['relational'],
}
tests += {
  'name': 'relational-baseline',
  'sources': files('test-baseline.c'),
  'dependencies': [relational_analysis],
  'plugins': ['relational'],
}
tests += {
  'name': 'relational',
  'sources': files('test-relational.c'),
  'plugins': ['relational', 'perf', 'table', 'spans', 'latency', 'report'],
}
tests += {
  'name': 'relational-samples',
  'sources': files('test-samples.c'),
  'plugins': ['relational', 'perf', 'report'],
}
