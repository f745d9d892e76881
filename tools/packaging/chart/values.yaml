image:
  repository: jprof
  tag: "" # the chart's appVersion
  pullPolicy: IfNotPresent
  pullSecrets: [] # names

events: [cpu]
# Anything else from `jprof daemon --help`.
extraArgs: []

backends:
  pyroscope: "" # URL
  otlp: "" # URL
  tenant: ""

# Its keys become variables: JPROF_PYROSCOPE_ENDPOINT, OTEL_EXPORTER_OTLP_HEADERS and the like.
secret:
  name: jprof-upload # need not exist
  values: {} # if there are any, the chart makes the secret

store:
  hostPath: /var/lib/jprof
  maxSize: 256M

# Nodes whose kernel.perf_event_paranoid is above 2 need it, as Debian's and Ubuntu's do, and so do
# alloc, native functions and tracepoints. jprof gives it up at its start if nothing needs it.
sysAdmin: true

resources:
  requests: { cpu: 20m, memory: 128Mi }
  limits: { memory: 1Gi }

tolerations:
  - operator: Exists
nodeSelector: { kubernetes.io/os: linux }
# Those that the image was built for.
architectures: [amd64, arm64]
priorityClassName: ""

# For the Prometheus Operator.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

# For `helm template`. `helm install` wants the namespace to be there.
createNamespace: false
