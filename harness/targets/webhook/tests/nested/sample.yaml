apiVersion: queues.example/v1
kind: Queue
metadata:
  name: orders
  labels: {app: shop}
spec:
  partitions: 6
  compression: lz4
  durable: true
  storage: {class: standard, gigabytes: 20}
  consumers:
    - {name: invoices, prefetch: 10}
