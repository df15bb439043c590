# One folder for each plugin.
subdir('alert')
subdir('json')
subdir('stack')
subdir('stop')
