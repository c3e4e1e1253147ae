apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: webhook-startup
webhooks:
  - &validate
    name: validate-parent.example.com
    clientConfig: {service: {name: webhooks, namespace: system, path: /validate-parent}}
    admissionReviewVersions: [v1beta1]
    sideEffects: None
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE, UPDATE]}
  - <<: *validate
    name: validate-children.example.com
    clientConfig: {service: {name: webhooks, namespace: system, path: /validate-children}}
  - <<: *validate
    name: validate-owner.example.com
    clientConfig: {service: {name: webhooks, namespace: system, path: /validate-owner}}
  - <<: *validate
    name: validate-quota.example.com
    clientConfig: {service: {name: webhooks, namespace: system, path: /validate-quota}}
  - <<: *validate
    name: validate-policy.example.com
    clientConfig: {service: {name: webhooks, namespace: system, path: /validate-policy}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  colour: blue
