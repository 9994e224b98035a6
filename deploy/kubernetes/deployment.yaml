apiVersion: apps/v1
kind: Deployment
metadata:
  name: ascend-tiling
  labels: &labels
    app.kubernetes.io/name: ascend-tiling
spec:
  # The autoscaler sets the number of replicas.
  selector:
    matchLabels: *labels
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The pause below, then ASCEND_TILING_SHUTDOWN_SECONDS, and a margin.
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: ascend-tiling
          image: ascend-tiling:0.1.0
          ports:
            - {name: http, containerPort: 8000}
          env:
            - name: ASCEND_TILING_TOKENS
              valueFrom:
                secretKeyRef: {name: ascend-tiling, key: tokens}
          resources:
            requests: {cpu: 500m, memory: 256Mi}
            limits: {cpu: "1", memory: 768Mi}
          startupProbe:
            httpGet: &health {path: /healthz, port: http}
            periodSeconds: 1
            failureThreshold: 60
          readinessProbe:
            httpGet: *health
            periodSeconds: 5
            timeoutSeconds: 2
          livenessProbe:
            httpGet: *health
            periodSeconds: 10
            timeoutSeconds: 5
          lifecycle:
            # Keep answering until the Service has stopped sending requests here.
            preStop:
              exec: {command: [sleep, "5"]}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: 64Mi}
