# The timed steps of one run as a waterfall, or those of many runs compared.
#
#     pavcore -c steps --set spans.save=runs/today.json -- make
#     pavcore -c steps -i runs --fail
version: 1
detectors:
  - plugin: regression
    actions: [alert, report]
