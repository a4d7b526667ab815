# Which models can be deployed depends on the region and the subscription's quota.
apiVersion: azure.asyncops.io/v1
kind: CognitiveServicesAccount
metadata: {name: openai}
spec:
  owner: {name: estate}
  location: $(owner.location)
  kind: OpenAI
  sku: {name: S0}
  properties: {customSubDomainName: estate-example-openai}
  options: {purgeOnDelete: true}
  outputs:
    - kind: Secret
      name: openai
      data:
        endpoint: $(self.properties.endpoint)
        key: $(secrets.key1)
---
apiVersion: azure.asyncops.io/v1
kind: CognitiveServicesDeployment
metadata: {name: chat}
spec:
  owner: {name: openai}
  sku: {name: GlobalStandard, capacity: 1}
  properties:
    model: {format: OpenAI, name: gpt-4o, version: "2024-11-20"}
