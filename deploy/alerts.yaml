# Prometheus rules for "kubeneeds watch".
groups:
  - name: kubeneeds
    rules:
      - alert: KubeneedsError
        expr: kubeneeds_findings{severity="error"} > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has a {{ $labels.rule }} fault; its /report has the fix"
      - alert: KubeneedsCertificateExpiring
        expr: kubeneeds_certificate_expiry_timestamp_seconds - time() < 7 * 86400
        for: 1d
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.in_namespace }}/{{ $labels.in_pod }} sees a certificate in {{ $labels.path }} that expires within a week"
      - alert: KubeneedsNotScanning
        expr: time() - kubeneeds_last_success_timestamp_seconds > 3600
        labels: {severity: warning}
        annotations:
          summary: "no scan of {{ $labels.instance }} has succeeded for an hour"
