# nginx stands for your application. What pinchpoint needs is commented.
# The pod meets the `restricted` Pod Security Standard. Timing requests takes CAP_BPF
# and CAP_PERFMON, which that forbids: capabilities.patch.yaml grants them.
apiVersion: v1
kind: ConfigMap
metadata:
  name: web
data:
  nginx.conf: |
    # A pipe such as /dev/stderr cannot be followed, so log to files too.
    # Only an error_log out here, in the main context, says that nginx is out of connections.
    error_log /dev/stderr warn;
    error_log /var/log/web/error.log warn;
    pid /tmp/nginx.pid;
    events { worker_connections 1024; }
    http {
        log_format timed '$time_iso8601 status=$status request_time=$request_time '
                         'upstream="$upstream_addr" connect="$upstream_connect_time" '
                         'header="$upstream_header_time" response="$upstream_response_time"';
        access_log /dev/stdout;
        access_log /var/log/web/access.log timed;

        client_body_temp_path /tmp/client_body;
        proxy_temp_path /tmp/proxy;
        fastcgi_temp_path /tmp/fastcgi;
        uwsgi_temp_path /tmp/uwsgi;
        scgi_temp_path /tmp/scgi;
        server {
            listen 8080;
            location / { return 200 "ok\n"; }
        }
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
      securityContext:
        # With the application's user and group, pinchpoint needs no capability.
        runAsUser: 101
        runAsGroup: 101
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: nginx
          image: nginx:1.28
          ports:
            - {name: http, containerPort: 8080}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/nginx/nginx.conf, subPath: nginx.conf, readOnly: true}
            - {name: logs, mountPath: /var/log/web}
            - {name: tmp, mountPath: /tmp}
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
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      volumes:
        - name: config
          configMap: {name: web}
        # Nothing rotates these logs. Add rotation before you leave this running.
        - name: logs
          emptyDir: {}
        - name: tmp
          emptyDir: {}
