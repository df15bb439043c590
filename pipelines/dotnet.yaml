# The default rules for a .NET program: what --processname and --tracepath use without --rulespath.
version: 1
rules:
  - name: allocation-spike
    rule: "GC/AllocationTick.AllocationAmount isAnomaly DetectIIDSpike : Print Alert"
  - name: large-allocation
    rule: "GC/AllocationTick.AllocationAmount > 200000 : Print CallStack"
  - name: long-gc-pause
    rule: "GC/Pause.duration > 100ms : Print Alert"
  # The pool gives reason 6 when it adds a worker because queued work has made no progress.
  - name: thread-pool-starvation
    rule: "ThreadPoolWorkerThreadAdjustment/Adjustment.Reason == 6 : Print Alert"
