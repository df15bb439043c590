# Says why a program got slower, from exact counts of its instructions. It needs valgrind.
#
#     pavcore -c cause --set relational.good='./old in.txt' -- ./new in.txt
#     pavcore -c cause --set relational.save=good.json -- ./old in.txt
#     pavcore -c cause --set relational.baseline=good.json -- ./new in.txt
#     pavcore -c cause -i good.callgrind -i bad.callgrind
version: 1
detectors:
  - plugin: relational
    engine: counts
    actions: [alert, report]
actions:
  - plugin: report
    path: pavcore-report.html
    profile: false # A flame graph would show only valgrind.
