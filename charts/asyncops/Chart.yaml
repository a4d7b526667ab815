apiVersion: v2
name: asyncops
description: A Kubernetes operator that creates, changes, repairs and deletes Azure resources
type: application
version: 0.1.0
appVersion: 0.1.0
keywords: [azure, operator]
