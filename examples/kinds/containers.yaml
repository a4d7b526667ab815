# The cluster lists its system pool. The autoscaler owns the other pool's count.
apiVersion: azure.asyncops.io/v1
kind: ContainerRegistry
metadata: {name: images}
spec:
  azureName: estateexampleimages
  owner: {name: estate}
  location: $(owner.location)
  sku: {name: Basic}
---
apiVersion: azure.asyncops.io/v1
kind: AksCluster
metadata: {name: estate}
spec:
  owner: {name: estate}
  location: $(owner.location)
  identity: {type: SystemAssigned}
  properties:
    dnsPrefix: estate
    oidcIssuerProfile: {enabled: true}
    securityProfile:
      workloadIdentity: {enabled: true}
    agentPoolProfiles:
      - {name: system, mode: System, count: 1, vmSize: Standard_D2s_v5}
  outputs:
    - kind: Secret
      name: estate-kubeconfig
      data:
        config: $(secrets.userCredentials)
---
apiVersion: azure.asyncops.io/v1
kind: AksNodePool
metadata: {name: work}
spec:
  owner: {name: estate}
  properties:
    mode: User
    vmSize: Standard_D2s_v5
    enableAutoScaling: true
    count: 1
    minCount: 1
    maxCount: 3
  policy:
    ignoreChanges: [properties.count]
