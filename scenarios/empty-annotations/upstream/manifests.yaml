apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: instances.catalog.example}
spec:
  group: catalog.example
  names: {kind: Instance, plural: instances}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                plan: {type: string}
            status:
              type: object
              properties:
                ready: {type: boolean}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: bindings.catalog.example}
spec:
  group: catalog.example
  names: {kind: Binding, plural: bindings}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                instance: {type: string}
            status:
              type: object
              properties:
                ready: {type: boolean}
---
apiVersion: catalog.example/v1
kind: Instance
metadata: {name: db}
spec: {plan: small}
---
apiVersion: catalog.example/v1
kind: Binding
metadata:
  name: shop
  annotations: {team: payments}
spec: {instance: db}
