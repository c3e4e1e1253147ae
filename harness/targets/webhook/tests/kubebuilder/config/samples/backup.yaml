apiVersion: storage.example.com/v1
kind: Backup
metadata:
  name: nightly
  labels: {app.kubernetes.io/name: backup-operator}
spec:
  volume: orders
  retention: {days: 30}
---
apiVersion: storage.example.com/v2
kind: Backup
metadata:
  name: weekly
spec:
  volume: invoices
  keepDays: 90
