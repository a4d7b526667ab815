# An identity that the ServiceAccount `app` in the AKS cluster can use.
apiVersion: azure.asyncops.io/v1
kind: ManagedIdentity
metadata: {name: app}
spec:
  owner: {name: estate}
  location: $(owner.location)
  outputs:
    - kind: ConfigMap
      name: app-identity
      data:
        AZURE_CLIENT_ID: $(self.properties.clientId)
        AZURE_TENANT_ID: $(self.properties.tenantId)
---
apiVersion: azure.asyncops.io/v1
kind: FederatedCredential
metadata: {name: app}
spec:
  owner: {name: app}
  inputs:
    cluster: {kind: AksCluster, name: estate}
  properties:
    issuer: $(cluster.properties.oidcIssuerProfile.issuerURL)
    subject: system:serviceaccount:default:app
    audiences: ["api://AzureADTokenExchange"]
