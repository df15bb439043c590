# One folder for each plugin.
subdir('alert')
subdir('chart')
subdir('folded')
subdir('json')
subdir('perfetto')
subdir('report')
subdir('stack')
subdir('stop')
