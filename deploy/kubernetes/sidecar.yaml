# nginx stands for your application. What pinchpoint needs is commented.
apiVersion: v1
kind: ConfigMap
metadata:
  name: web
data:
  default.conf: |
    log_format timed '$time_iso8601 status=$status request_time=$request_time '
                     'upstream="$upstream_addr" connect="$upstream_connect_time" '
                     'header="$upstream_header_time" response="$upstream_response_time"';
    server {
        listen 8080;
        # A pipe such as /dev/stdout cannot be followed, so log to files too.
        access_log /dev/stdout;
        access_log /var/log/web/access.log timed;
        error_log /dev/stderr warn;
        error_log /var/log/web/error.log warn;
        location / { return 200 "ok\n"; }
    }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
        # podmonitor.yaml selects this.
        pinchpoint: enabled
    spec:
      # The containers of a pod share sockets already. This shares processes too.
      shareProcessNamespace: true
      containers:
        - name: nginx
          image: nginx:1.28
          ports:
            - {name: http, containerPort: 8080}
          volumeMounts:
            - {name: config, mountPath: /etc/nginx/conf.d, readOnly: true}
            - {name: logs, mountPath: /var/log/web}
        - name: pinchpoint
          # Build the Dockerfile, and push it to your registry.
          image: pinchpoint:0.1.0
          ports:
            - {name: pinchpoint, containerPort: 10187}
          # No readiness probe: the exporter must not take the pod out of service.
          livenessProbe:
            httpGet: {path: /-/healthy, port: pinchpoint}
            periodSeconds: 30
            timeoutSeconds: 10
          resources:
            requests: {cpu: 10m, memory: 64Mi}
            limits: {memory: 256Mi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
            capabilities:
              drop: [ALL]
              add: [SYS_PTRACE, DAC_READ_SEARCH]
            # The image's user gets those two from the binary's file capabilities,
            # which counts as escalation. It can gain no other.
            allowPrivilegeEscalation: true
          volumeMounts:
            - {name: logs, mountPath: /var/log/web, readOnly: true}
      volumes:
        - name: config
          configMap: {name: web}
        # Nothing rotates these logs. Add rotation before you leave this running.
        - name: logs
          emptyDir: {}
