apiVersion: gateways.example/v1
kind: Gateway
metadata:
  name: storefront
  labels: {app: shop}
spec:
  hostname: shop.example
  workers: 2
  balancer: round-robin
  limits: {connections: 500}
  routes:
    - {prefix: /cart, backend: cart, weight: 10}
