# One folder for each plugin.
subdir('threshold')
