- method: PUT
  path: /v2/service_instances/{id}
  status: 201
  body: {}
- method: PUT
  path: /v2/service_instances/{id}/service_bindings/{id}
  status: 201
  body: {}
