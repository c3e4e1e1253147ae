apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: sites.sites.example}
spec:
  group: sites.example
  names: {kind: Site, plural: sites}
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
            # The name of each child is longer than that of its Site.
            metadata: {type: object, properties: {name: {type: string, maxLength: 200}}}
            spec:
              type: object
              properties:
                title: {type: string}
                replicas: {type: integer}
                pages: {type: array, items: {type: string}}
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: sites.example/v1
kind: Site
metadata: {name: blog}
spec: {title: Notes, replicas: 2, pages: [home, about]}
