# The owner of a role assignment is its scope.
apiVersion: azure.asyncops.io/v1
kind: RoleAssignment
metadata: {name: app-writes-blobs}
spec:
  owner: {kind: StorageAccount, name: assets}
  inputs:
    app: {kind: ManagedIdentity, name: app}
  properties:
    roleDefinitionId: Storage Blob Data Contributor
    principalId: $(app.properties.principalId)
    principalType: ServicePrincipal
