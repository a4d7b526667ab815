# The zone in which the private endpoint gets its record.
apiVersion: azure.asyncops.io/v1
kind: PrivateDnsZone
metadata: {name: blob}
spec:
  azureName: privatelink.blob.core.windows.net
  owner: {name: estate}
  location: global
---
apiVersion: azure.asyncops.io/v1
kind: PrivateDnsZoneLink
metadata: {name: estate}
spec:
  owner: {name: blob}
  location: global
  inputs:
    network: {kind: VirtualNetwork, name: estate}
  properties:
    registrationEnabled: false
    virtualNetwork:
      id: $(network.id)
