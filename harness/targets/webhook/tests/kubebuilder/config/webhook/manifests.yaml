---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: mutating-webhook-configuration
webhooks:
  - name: mbackup-v1.kb.io
    admissionReviewVersions: [v1]
    clientConfig:
      service: {name: webhook-service, namespace: system, path: /mutate-storage-example-com-v1-backup}
    failurePolicy: Fail
    sideEffects: None
    rules:
      - apiGroups: [storage.example.com]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [backups]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: validating-webhook-configuration
webhooks:
  - name: vbackup-v1.kb.io
    admissionReviewVersions: [v1]
    clientConfig:
      service: {name: webhook-service, namespace: system, path: /validate-storage-example-com-v1-backup}
    failurePolicy: Fail
    sideEffects: None
    rules:
      - apiGroups: [storage.example.com]
        apiVersions: [v1]
        operations: [CREATE, UPDATE, DELETE]
        resources: [backups]
