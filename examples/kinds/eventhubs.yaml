# An authorization rule of this kind belongs to one hub.
apiVersion: azure.asyncops.io/v1
kind: EventHubNamespace
metadata: {name: events}
spec:
  azureName: estate-example-events
  owner: {name: estate}
  location: $(owner.location)
  sku: {name: Standard, capacity: 1}
---
apiVersion: azure.asyncops.io/v1
kind: EventHub
metadata: {name: clicks}
spec:
  owner: {name: events}
  properties: {partitionCount: 2, messageRetentionInDays: 1}
---
apiVersion: azure.asyncops.io/v1
kind: EventHubConsumerGroup
metadata: {name: analytics}
spec:
  owner: {name: clicks}
  properties: {userMetadata: nightly}
---
apiVersion: azure.asyncops.io/v1
kind: EventHubAuthorizationRule
metadata: {name: listener}
spec:
  owner: {name: clicks}
  properties: {rights: [Listen]}
  outputs:
    - kind: Secret
      name: clicks-listener
      data:
        connectionString: $(secrets.primaryConnectionString)
