# Watches a server across its restarts, and tells Alertmanager why a request was slow.
# As /etc/pavcore/web.yaml, it is run by pavcore@web.service; see docs/fleet.md.
version: 1
target:
  name: nginx
  follow: true
actions:
  - {plugin: webhook, name: pager, url: "${ALERTMANAGER_URL}", format: alertmanager}
  - {plugin: prometheus}
rules:
  - name: slow-request
    rule: "latency(func:ngx_http_process_request) > 50ms : why, snapshot, pager"
    severity: warning
  - name: slow-service
    rule: "p99(latency(func:ngx_http_process_request), 10s) > 10ms for 1min : pager"
    severity: critical
