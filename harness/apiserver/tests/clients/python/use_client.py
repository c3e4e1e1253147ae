"""Uses the official Python client, typed and dynamic, and exits 0 if every reply made sense."""

from kubernetes import client, config, dynamic, watch  # type: ignore

config.load_kube_config()
core, apps = client.CoreV1Api(), client.AppsV1Api()
assert client.VersionApi().get_code().minor == "34"

created = core.create_namespaced_config_map("default", {"metadata": {"name": "a"}})
patched = core.patch_namespaced_config_map("a", "default", {"data": {"colour": "red"}})
assert patched.data == {"colour": "red"}
try:
    core.replace_namespaced_config_map("a", "default", created)
    raise AssertionError("a stale update went through")
except client.ApiException as error:
    assert error.status == 409
core.delete_namespaced_config_map("a", "default")

events = watch.Watch().stream(
    core.list_namespaced_config_map,
    "default",
    resource_version=created.metadata.resource_version,
    timeout_seconds=1,
)
assert [event["type"] for event in events] == ["MODIFIED", "DELETED"]

# The typed models refuse a reply that lacks a required field.
pod = {"containers": [{"name": "main", "image": "one"}]}
template = {"metadata": {"labels": {"app": "a"}}, "spec": pod}
spec = {"selector": {"matchLabels": {"app": "a"}}, "template": template}
apps.create_namespaced_deployment("default", {"metadata": {"name": "a"}, "spec": spec})
assert apps.list_namespaced_deployment("default").items[0].status.ready_replicas == 1
core.create_namespaced_pod("default", {"metadata": {"name": "a"}, "spec": pod})
assert core.read_namespaced_pod("a", "default").status.container_statuses[0].ready
assert client.ApiextensionsV1Api().list_custom_resource_definition().items

resources = dynamic.DynamicClient(client.ApiClient()).resources
widgets = resources.get(api_version="test.example/v1", kind="Widget")
widget = {"apiVersion": "test.example/v1", "kind": "Widget", "metadata": {"name": "a"}, "spec": {}}
assert widgets.create(widget, namespace="default").spec.replicas == 1
print("all done")
