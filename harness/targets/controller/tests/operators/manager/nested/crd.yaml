apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gateways.gateways.example}
spec:
  group: gateways.example
  names: {kind: Gateway, plural: gateways}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              properties:
                hostname: {type: string, maxLength: 253}
                port: {type: integer, minimum: 1, maximum: 65535, default: 8080}
                workers: {type: integer, minimum: 0, maximum: 64}
                protocol: {type: string, enum: [http, https, grpc], default: http}
                balancer: {type: string, maxLength: 63, description: How a backend is picked.}
                logLevel: {type: string, description: How much the proxy prints.}
                compress: {type: boolean}
                tls:
                  type: object
                  properties:
                    secretName: {type: string, maxLength: 253}
                    ciphers: {type: string, description: The name of a set of ciphers.}
                limits:
                  type: object
                  properties:
                    connections: {type: integer, minimum: 0, maximum: 1000000}
                    timeoutSeconds: {type: integer, minimum: 0, maximum: 3600}
                routes:
                  type: array
                  maxItems: 32
                  items:
                    type: object
                    required: [prefix, backend]
                    properties:
                      prefix: {type: string, maxLength: 200}
                      backend: {type: string, maxLength: 253}
                      match: {type: string, description: How the prefix is compared with a path.}
                      weight: {type: integer, minimum: 0, maximum: 100}
            status:
              type: object
              properties:
                observedGeneration: {type: integer}
                phase: {type: string}
                routes: {type: integer}
