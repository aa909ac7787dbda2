apiVersion: v2
name: toolgate
description: Toolgate's gateway, admin API and worker, on your own Postgres and Redis
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: '>=1.25.0-0'
