apiVersion: azure.asyncops.io/v1
kind: ResourceGroup
metadata: {name: example}
spec:
  location: westeurope
---
apiVersion: azure.asyncops.io/v1
kind: AppConfigurationStore
metadata: {name: settings}
spec:
  azureName: example-settings
  owner: {name: example}
  location: $(owner.location)
  outputs:
    - kind: Secret
      name: settings
      data:
        connectionString: $(secrets.readOnlyConnectionString)
