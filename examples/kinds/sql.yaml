# The password is generated once, into the Secret `sql-admin`.
apiVersion: azure.asyncops.io/v1
kind: SqlServer
metadata: {name: sql}
spec:
  azureName: estate-example-sql
  owner: {name: estate}
  location: $(owner.location)
  inputs:
    admin: {kind: Secret, name: sql-admin, generate: [password]}
  properties:
    administratorLogin: estate
    administratorLoginPassword: $(admin.password)
    minimalTlsVersion: "1.2"
  outputs:
    - kind: Secret
      name: sql
      data:
        host: $(self.properties.fullyQualifiedDomainName)
        user: $(self.properties.administratorLogin)
        password: $(admin.password)
---
apiVersion: azure.asyncops.io/v1
kind: SqlDatabase
metadata: {name: ledger}
spec:
  owner: {name: sql}
  location: $(owner.location)
  sku: {name: Basic}
  properties: {collation: SQL_Latin1_General_CP1_CI_AS}
---
apiVersion: azure.asyncops.io/v1
kind: SqlFirewallRule
metadata: {name: sql-office}
spec:
  owner: {name: sql}
  properties: {startIpAddress: 203.0.113.0, endIpAddress: 203.0.113.15}
