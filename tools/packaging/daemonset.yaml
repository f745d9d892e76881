# jprof on every node. Set the image, and see docs/deploy.md.
# `make manifest` writes this file from tools/packaging/chart.
apiVersion: v1
kind: Namespace
metadata:
  name: jprof
  labels:
    pod-security.kubernetes.io/enforce: privileged # for hostPID and hostPath
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: jprof
  namespace: jprof
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: jprof }
  updateStrategy:
    rollingUpdate: { maxUnavailable: 10% } # no surge: a store has one daemon
  template:
    metadata:
      labels: { app.kubernetes.io/name: jprof }
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      hostPID: true
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - key: kubernetes.io/arch
                    operator: In
                    values: [amd64, arm64]
      tolerations:
        - operator: Exists
      containers:
        - name: jprof
          image: jprof:0.1.0
          imagePullPolicy: IfNotPresent
          args:
            - daemon
            - --store=/var/lib/jprof
            - --max-size=256M
            - --event=cpu
            - --listen=[::]:9464 # IPv4 too
            - --label=host=$(NODE_NAME)
          env:
            - name: NODE_NAME
              valueFrom: { fieldRef: { fieldPath: spec.nodeName } }
            - { name: DEBUGINFOD_CACHE_PATH, value: /var/cache/jprof/debuginfod }
          envFrom:
            # JPROF_PYROSCOPE_ENDPOINT, OTEL_EXPORTER_OTLP_ENDPOINT and the like.
            - secretRef: { name: jprof-upload, optional: true }
          ports:
            - { name: metrics, containerPort: 9464 }
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            initialDelaySeconds: 30
            periodSeconds: 30
            timeoutSeconds: 10 # a saturated node is when profiles matter most
          resources:
            limits:
              memory: 1Gi
            requests:
              cpu: 20m
              memory: 128Mi
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              # docs/deploy.md says what each is for, and when SYS_ADMIN can go.
              add: [BPF, PERFMON, SYS_PTRACE, DAC_READ_SEARCH, CHECKPOINT_RESTORE, SYSLOG, SYS_NICE, SYS_ADMIN]
            # Default profiles can forbid perf_event_open() and reading other containers' memory.
            seccompProfile: { type: Unconfined }
            seLinuxOptions: { type: spc_t }
            appArmorProfile: { type: Unconfined } # from Kubernetes 1.30
          volumeMounts:
            - { name: store, mountPath: /var/lib/jprof }
            - { name: cache, mountPath: /var/cache/jprof }
            # Only the names in these two are read.
            - { name: pods, mountPath: /var/log/pods, readOnly: true }
            - { name: containers, mountPath: /var/log/containers, readOnly: true }
      volumes:
        - name: store
          hostPath: { path: "/var/lib/jprof", type: DirectoryOrCreate }
        - name: cache
          emptyDir: {}
        - name: pods
          hostPath: { path: /var/log/pods }
        - name: containers
          hostPath: { path: /var/log/containers }
