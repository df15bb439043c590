# `pavcore -c NAME` finds these.
bundled_pipelines = [
  'io-report',
  'small-io',
  'cause',
  'diff',
  'dotnet',
  'profile',
  'relational',
  'steps',
  'top',
]

pipeline_files = []
foreach name : bundled_pipelines
  pipeline_files += fs.copyfile(name + '.yaml', install: true, install_dir: data_dir / 'pipelines')
endforeach

install_subdir('examples', install_dir: data_dir / 'pipelines')
