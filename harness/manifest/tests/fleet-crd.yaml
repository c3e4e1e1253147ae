# `support::fleet` puts the schema of a Pod's spec into each template.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: fleets.example.com
spec:
  group: example.com
  names: {kind: Fleet, plural: fleets}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          description: A Fleet is left alone while it has the annotation example.com/paused.
          properties:
            spec:
              type: object
              properties:
                replicas: {type: integer}
                drain: {type: boolean}
                strategy: {type: string}
                owner: {type: string, description: 'Who is paged. With "nobody", no one is.'}
                pace: {type: string, description: 'One of: fast, slow or steady. See https://example.invalid/pace.'}
                groups:
                  type: object
                  properties:
                    size: {type: integer, format: int32}
                    spare: {type: integer}
                    zone: {type: string}
                canaryTemplate: &template
                  type: object
                  properties:
                    metadata:
                      type: object
                      properties:
                        labels: {type: object, additionalProperties: {type: string}}
                template: *template
