{{- $hasAppArmorField := semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version -}}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "jprof.metadata" . | nindent 2 }}
spec:
  selector:
    matchLabels: { {{ include "jprof.labels" . }} }
  updateStrategy:
    rollingUpdate: { maxUnavailable: 10% } # no surge: a store has one daemon
  template:
    metadata:
      labels: { {{ include "jprof.labels" . }} }
      annotations:
        prometheus.io/scrape: {{ not .Values.serviceMonitor.enabled | quote }}
        prometheus.io/port: "9464"
        {{- if not $hasAppArmorField }}
        container.apparmor.security.beta.kubernetes.io/jprof: unconfined
        {{- end }}
        {{- with .Values.secret.values }}
        checksum/secret: {{ toYaml . | sha256sum | quote }} # a new secret restarts the pods
        {{- end }}
    spec:
      hostPID: true
      automountServiceAccountToken: false
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ . }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ . }}
        {{- end }}
      {{- end }}
      nodeSelector:
        {{- toYaml .Values.nodeSelector | nindent 8 }}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - key: kubernetes.io/arch
                    operator: In
                    values: [{{ join ", " .Values.architectures }}]
      tolerations:
        {{- toYaml .Values.tolerations | nindent 8 }}
      containers:
        - name: jprof
          image: {{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - daemon
            - --store=/var/lib/jprof
            - --max-size={{ .Values.store.maxSize }}
            - --event={{ join "," .Values.events }}
            - --listen=[::]:9464 # IPv4 too
            - --label=host=$(NODE_NAME)
            {{- range $option, $value := .Values.backends }}
            {{- if $value }}
            - {{ printf "--%s=%s" $option $value | quote }}
            {{- end }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: NODE_NAME
              valueFrom: { fieldRef: { fieldPath: spec.nodeName } }
            - { name: DEBUGINFOD_CACHE_PATH, value: /var/cache/jprof/debuginfod }
          {{- with .Values.secret.name }}
          envFrom:
            # JPROF_PYROSCOPE_ENDPOINT, OTEL_EXPORTER_OTLP_ENDPOINT and the like.
            - secretRef: { name: {{ . }}, optional: true }
          {{- end }}
          ports:
            - { name: metrics, containerPort: 9464 }
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            initialDelaySeconds: 30
            periodSeconds: 30
            timeoutSeconds: 10 # a saturated node is when profiles matter most
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              # docs/deploy.md says what each is for, and when SYS_ADMIN can go.
              add: [{{ include "jprof.capabilities" . }}]
            # Default profiles can forbid perf_event_open() and reading other containers' memory.
            seccompProfile: { type: Unconfined }
            seLinuxOptions: { type: spc_t }
            {{- if $hasAppArmorField }}
            appArmorProfile: { type: Unconfined } # from Kubernetes 1.30
            {{- end }}
          volumeMounts:
            - { name: store, mountPath: /var/lib/jprof }
            - { name: cache, mountPath: /var/cache/jprof }
            # Only the names in these two are read.
            - { name: pods, mountPath: /var/log/pods, readOnly: true }
            - { name: containers, mountPath: /var/log/containers, readOnly: true }
      volumes:
        - name: store
          hostPath: { path: {{ quote .Values.store.hostPath }}, type: DirectoryOrCreate }
        - name: cache
          emptyDir: {}
        - name: pods
          hostPath: { path: /var/log/pods }
        - name: containers
          hostPath: { path: /var/log/containers }
