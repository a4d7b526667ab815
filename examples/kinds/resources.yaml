# The files in this folder make one estate, with an example of every kind: apply them together.
# In real Azure most of it costs money, and the global names (`azureName`) must be changed to free ones.
apiVersion: azure.asyncops.io/v1
kind: ResourceGroup
metadata: {name: estate}
spec:
  location: westeurope
  tags: {purpose: example}
