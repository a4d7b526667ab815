# The connection string is a secret: it is not in status.
apiVersion: azure.asyncops.io/v1
kind: LogAnalyticsWorkspace
metadata: {name: logs}
spec:
  owner: {name: estate}
  location: $(owner.location)
  properties:
    sku: {name: PerGB2018}
    retentionInDays: 30
---
apiVersion: azure.asyncops.io/v1
kind: ApplicationInsights
metadata: {name: insights}
spec:
  owner: {name: estate}
  location: $(owner.location)
  kind: web
  inputs:
    logs: {kind: LogAnalyticsWorkspace, name: logs}
  properties:
    Application_Type: web
    WorkspaceResourceId: $(logs.id)
  outputs:
    - kind: Secret
      name: insights
      data:
        connectionString: $(secrets.connectionString)
