{{- $labels := include "asyncops.labels" . | fromYaml }}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "asyncops.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- include "asyncops.selector" . | nindent 4 }}
  ports:
    - {name: http, port: {{ splitList ":" .Values.listen | last }}, targetPort: http}
{{- with .Values.monitoring.serviceMonitor }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "asyncops.name" $ }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- merge dict $labels .labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "asyncops.selector" $ | nindent 6 }}
  endpoints:
    - {port: http, path: /metrics, interval: {{ .interval }}}
{{- end }}
{{- end }}
{{- with .Values.monitoring.prometheusRule }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "asyncops.name" $ }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- merge dict $labels .labels | toYaml | nindent 4 }}
spec: {{- $.Files.Get "files/rules.yaml" | nindent 2 }}
{{- end }}
{{- end }}
{{- with .Values.monitoring.dashboard }}
{{- if .enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "asyncops.name" $ }}-dashboard
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- merge dict $labels .labels | toYaml | nindent 4 }}
data:
  asyncops.json: {{ $.Files.Get "files/dashboard.json" | toJson }}
{{- end }}
{{- end }}
