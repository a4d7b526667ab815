# A Linux web app. Its connection string comes from the Secret that Application Insights writes.
apiVersion: azure.asyncops.io/v1
kind: AppServicePlan
metadata: {name: linux}
spec:
  owner: {name: estate}
  location: $(owner.location)
  kind: linux
  sku: {name: B1}
  properties: {reserved: true}
---
apiVersion: azure.asyncops.io/v1
kind: WebApp
metadata: {name: site}
spec:
  azureName: estate-example-site
  owner: {name: estate}
  location: $(owner.location)
  inputs:
    plan: {kind: AppServicePlan, name: linux}
    insights: {kind: Secret, name: insights}
  properties:
    serverFarmId: $(plan.id)
    httpsOnly: true
    siteConfig:
      linuxFxVersion: PYTHON|3.12
      appSettings:
        - name: APPLICATIONINSIGHTS_CONNECTION_STRING
          value: $(insights.connectionString)
