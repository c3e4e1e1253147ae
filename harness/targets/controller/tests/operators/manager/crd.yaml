apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: boards.boards.example}
spec:
  group: boards.example
  names: {kind: Board, plural: boards}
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
                notices: {type: array, items: {type: string}}
                refresh: {type: string, pattern: '^([0-9]{1,4}[smh]){1,3}$'}
            status:
              type: object
              properties:
                phase: {type: string}
                visits: {type: integer}
