# The shape of a CustomResourceDefinition, for varying one that is a parent. Built-in kinds get their
# shapes from k8s.io/api, which lacks this one.
spec:
  group: apiextensions.k8s.io
  scope: Cluster
  names: {kind: CustomResourceDefinition, plural: customresourcedefinitions}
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
              group: &string {type: string}
              scope: *string
              preserveUnknownFields: {type: boolean}
              conversion: &open {type: object, x-kubernetes-preserve-unknown-fields: true}
              versions: {type: array, items: *open}
              names:
                type: object
                properties:
                  kind: *string
                  listKind: *string
                  plural: *string
                  singular: *string
                  shortNames: &labels
                    type: array
                    minItems: 1
                    items: {type: string, maxLength: 63, pattern: "^[a-z]([-a-z0-9]*[a-z0-9])?$"}
                  categories: *labels
