# Lets the sidecar time requests, and read an application of any user. The `baseline` and
# `restricted` Pod Security Standards refuse it. docs/install.md says what it allows.
#
#   kubectl patch deployment web --patch-file=capabilities.patch.yaml
spec:
  template:
    spec:
      containers:
        - name: pinchpoint
          securityContext:
            # Only root keeps added capabilities without escalation.
            runAsUser: 0
            runAsNonRoot: false
            capabilities:
              add: [SYS_PTRACE, DAC_READ_SEARCH, BPF, PERFMON]
