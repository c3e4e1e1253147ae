apiVersion: stores.example/v1
kind: Store
metadata: {name: orders}
spec: {replicas: 2}
