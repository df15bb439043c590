relational_analysis = declare_dependency(
  link_with: static_library(
    'relational-analysis',
    [
      'baseline-file.c',
      'routines.c',
      'calls/baseline-read.c',
      'calls/baseline-write.c',
      'calls/cause.c',
      'calls/census.c',
      'calls/comparison.c',
      'calls/diagnosis.c',
      'calls/keys.c',
      'calls/online.c',
      'calls/ranking.c',
      'calls/tracker.c',
      'calls/tree.c',
      'calls/walk.c',
      'counts/alignment.c',
      'counts/analysis.c',
      'counts/ancestry.c',
      'counts/baseline-read.c',
      'counts/branch.c',
      'counts/changes.c',
      'counts/graph-build.c',
      'counts/graph-match.c',
      'counts/graph.c',
      'counts/locations.c',
      'counts/loops.c',
      'counts/ratios.c',
      'counts/recording.c',
      'counts/suspects.c',
    ],
    dependencies: [plugin_base, common_parse_json],
  ),
  dependencies: [common_output, common_parse_json, libm],
)

plugins += {
  'name': 'relational',
  'sources': files(
    'figures.c',
    'finding-builder.c',
    'relational.c',
    'source-text.c',
    'steps.c',
    'calls/calls.c',
    'calls/caveats.c',
    'calls/distribution.c',
    'calls/engine.c',
    'calls/executable.c',
    'calls/findings.c',
    'calls/hotspots.c',
    'calls/pair.c',
    'calls/probe-lines.c',
    'calls/selection.c',
    'calls/study.c',
    'calls/wording.c',
    'calls/zoom.c',
    'counts/assembly.c',
    'counts/baseline-write.c',
    'counts/call-sites.c',
    'counts/disassembly.c',
    'counts/engine.c',
    'counts/findings.c',
    'counts/path.c',
    'counts/source-map.c',
    'counts/tally.c',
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
workloads += {'name': 'router', 'sources': files('workloads/router.c')}
workloads += {'name': 'router-second', 'sources': files('workloads/router.c'), 'args': ['-DSECOND_BUILD']}
workloads += {'name': 'retries', 'sources': files('workloads/retries.cpp')}

tests += {
  'name': 'relational-analysis',
  'sources': files('calls/test-analysis.c'),
  'dependencies': [relational_analysis],
  'plugins': ['relational'],
}
tests += {
  'name': 'relational-baseline',
  'sources': files('calls/test-baseline.c'),
  'dependencies': [relational_analysis],
  'plugins': ['relational'],
}
tests += {
  'name': 'relational',
  'sources': files('calls/test-relational.c'),
  'plugins': ['relational', 'perf', 'table', 'spans', 'latency', 'report'],
}
tests += {
  'name': 'relational-samples',
  'sources': files('calls/test-samples.c'),
  'plugins': ['relational', 'perf', 'report'],
}
tests += {
  'name': 'cause',
  'sources': files('counts/test-cause.c'),
  'plugins': ['relational', 'callgrind', 'report'],
}
