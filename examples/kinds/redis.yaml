# Redis keeps its SKU inside `properties`.
apiVersion: azure.asyncops.io/v1
kind: Redis
metadata: {name: cache}
spec:
  azureName: estate-example-cache
  owner: {name: estate}
  location: $(owner.location)
  properties:
    sku: {name: Standard, family: C, capacity: 0}
    minimumTlsVersion: "1.2"
    redisConfiguration: {maxmemory-policy: allkeys-lru}
  outputs:
    - kind: Secret
      name: cache
      data:
        host: $(self.properties.hostName)
        password: $(secrets.primaryKey)
