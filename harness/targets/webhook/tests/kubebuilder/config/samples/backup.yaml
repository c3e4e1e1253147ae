apiVersion: storage.example.com/v1
kind: Backup
metadata:
  name: nightly
  labels: {app.kubernetes.io/name: backup-operator}
spec:
  volume: orders
  retention: {days: 30}
