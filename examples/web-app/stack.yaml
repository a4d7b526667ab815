apiVersion: azure.asyncops.io/v1
kind: Stack
metadata: {name: shop}
spec:
  blueprint: web-app
  parameters: {prefix: contososhop, region: northeurope}
