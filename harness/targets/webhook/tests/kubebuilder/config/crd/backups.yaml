apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: backups.storage.example.com
spec:
  group: storage.example.com
  names: {kind: Backup, listKind: BackupList, plural: backups, singular: backup}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [volume]
              properties:
                volume: {type: string, minLength: 1}
                paused: {type: boolean}
                retention:
                  type: object
                  properties:
                    days: {type: integer, format: int32, minimum: 0}
    - name: v2
      served: true
      storage: false
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [volume]
              properties:
                volume: {type: string, minLength: 1}
                paused: {type: boolean}
                keepDays: {type: integer, format: int32, minimum: 0}
