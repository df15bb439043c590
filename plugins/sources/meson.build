# One folder for each plugin.
subdir('exec')
subdir('perf')
subdir('table')
subdir('etl')
subdir('eventpipe')
subdir('perf-data')
subdir('libiotrace')
