# The application gets the keys of a rule that can only send, not those of the namespace.
apiVersion: azure.asyncops.io/v1
kind: ServiceBusNamespace
metadata: {name: bus}
spec:
  azureName: estate-example-bus
  owner: {name: estate}
  location: $(owner.location)
  sku: {name: Standard}
---
apiVersion: azure.asyncops.io/v1
kind: ServiceBusQueue
metadata: {name: jobs}
spec:
  owner: {name: bus}
  properties: {maxDeliveryCount: 5, requiresSession: false}
---
apiVersion: azure.asyncops.io/v1
kind: ServiceBusTopic
metadata: {name: news}
spec:
  owner: {name: bus}
  properties: {defaultMessageTimeToLive: P7D}
---
apiVersion: azure.asyncops.io/v1
kind: ServiceBusSubscription
metadata: {name: mailer}
spec:
  owner: {name: news}
  properties: {maxDeliveryCount: 5}
---
apiVersion: azure.asyncops.io/v1
kind: ServiceBusAuthorizationRule
metadata: {name: sender}
spec:
  owner: {name: bus}
  properties: {rights: [Send]}
  outputs:
    - kind: Secret
      name: bus-sender
      data:
        connectionString: $(secrets.primaryConnectionString)
