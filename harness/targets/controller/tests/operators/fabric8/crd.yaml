apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: stores.stores.example}
spec:
  group: stores.example
  names: {kind: Store, plural: stores}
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
            # The StatefulSet gets this name, so it must suit one.
            metadata:
              type: object
              properties:
                name: {type: string, maxLength: 52, pattern: '^[a-z]([-a-z0-9]*[a-z0-9])?$'}
            spec:
              type: object
              properties:
                replicas: {type: integer, minimum: 0, maximum: 9}
            status:
              type: object
              properties:
                readyReplicas: {type: integer}
