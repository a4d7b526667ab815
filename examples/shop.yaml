# A small estate: `kubectl apply -f examples/shop.yaml`, in any order. `make demo` shows it being made.
apiVersion: azure.asyncops.io/v1
kind: ResourceGroup
metadata: {name: shop}
spec:
  location: westeurope
---
apiVersion: azure.asyncops.io/v1
kind: VirtualNetwork
metadata: {name: shop}
spec:
  owner: {name: shop}
  location: $(owner.location)
  properties:
    addressSpace: {addressPrefixes: [10.0.0.0/16]}
---
apiVersion: azure.asyncops.io/v1
kind: Subnet
metadata: {name: web}
spec:
  owner: {name: shop}
  properties:
    addressPrefix: 10.0.1.0/24
    serviceEndpoints: [{service: Microsoft.Storage}]
---
apiVersion: azure.asyncops.io/v1
kind: StorageAccount
metadata: {name: assets}
spec:
  azureName: shopassets  # in real Azure, this must be free in all the world
  owner: {name: shop}
  location: $(owner.location)
  kind: StorageV2
  sku: {name: Standard_LRS}
  inputs:
    web: {kind: Subnet, name: web}
  properties:
    minimumTlsVersion: TLS1_2
    networkAcls:
      defaultAction: Deny
      virtualNetworkRules: [{id: $(web.id)}]
  outputs:
    - kind: Secret
      name: assets
      data:
        endpoint: $(self.properties.primaryEndpoints.blob)
        key: $(secrets.key1)
---
apiVersion: azure.asyncops.io/v1
kind: BlobContainer
metadata: {name: uploads}
spec:
  owner: {name: assets}
  properties: {publicAccess: None}
---
apiVersion: azure.asyncops.io/v1
kind: AzureResource  # any ARM type
metadata: {name: on-call}
spec:
  type: Microsoft.Insights/actionGroups@2023-01-01
  owner: {kind: ResourceGroup, name: shop}
  location: global
  properties: {groupShortName: on-call, enabled: true}
