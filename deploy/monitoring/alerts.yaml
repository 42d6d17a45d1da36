# A Prometheus rule file. For the Prometheus Operator, this is the `spec` of a PrometheusRule.
groups:
  - name: holdfast
    rules:
      - alert: HoldfastDeletionHeld
        expr: sum without (instance, pod) (holdfast_applications_held) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "Applications with a held deletion: {{ $value }}"
          description: >-
            `kubectl get hfapp -A` shows which, and `holdfast why APP` what would be deleted.
            Approve the hold, or revert the commit.
      - alert: HoldfastApplicationStuck
        expr: sum without (instance, pod) (holdfast_applications_stuck) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Applications that have not been Ready for 15 minutes: {{ $value }}"
          description: "`kubectl get hfapp -A` shows which, and why."
      - alert: HoldfastShardWithoutLeader
        expr: >-
          sum without (instance, pod) (holdfast_leader) < max without (instance, pod) (holdfast_shards)
          or absent(holdfast_leader)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica works on some Applications, and no other alert fires for them
          description: "See `kubectl get pods,leases -n holdfast-system`."
