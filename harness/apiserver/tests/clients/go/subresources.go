package main

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/openapi"
	"k8s.io/client-go/openapi3"
	"k8s.io/client-go/rest"
	"k8s.io/kube-openapi/pkg/util/proto"
	"k8s.io/kube-openapi/pkg/util/proto/validation"
)

// useSubresources binds and evicts a Pod, has a token issued and reviewed, and reads OpenAPI.
func useSubresources(ctx context.Context, config *rest.Config) error {
	config.ContentType = "application/vnd.kubernetes.protobuf"
	clients, create := kubernetes.NewForConfigOrDie(config), metav1.CreateOptions{}
	pods := clients.CoreV1().Pods("default")
	spec := corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "one"}}}
	meta := named("a")
	meta.Finalizers = []string{finalizer}
	_, err := pods.Create(ctx, &corev1.Pod{ObjectMeta: meta, Spec: spec}, create)
	check("creating a Pod", err)
	check("binding", pods.Bind(ctx, &corev1.Binding{ObjectMeta: named("a"), Target: corev1.ObjectReference{Name: "n1"}}, create))
	check("evicting", pods.EvictV1(ctx, &policyv1.Eviction{ObjectMeta: named("a"), DeleteOptions: metav1.NewDeleteOptions(7)}))
	pod, err := pods.Get(ctx, "a", metav1.GetOptions{})
	if err != nil || pod.Spec.NodeName != "n1" || pod.DeletionTimestamp == nil {
		return fmt.Errorf("the Pod is %v: %w", pod, err)
	}

	accounts := clients.CoreV1().ServiceAccounts("default")
	_, err = accounts.Create(ctx, &corev1.ServiceAccount{ObjectMeta: named("robot")}, create)
	check("creating an account", err)
	issued, err := accounts.CreateToken(ctx, "robot", &authenticationv1.TokenRequest{}, create)
	check("asking for a token", err)
	review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: issued.Status.Token}}
	review, err = clients.AuthenticationV1().TokenReviews().Create(ctx, review, create)
	if err != nil || review.Status.User.Username != "system:serviceaccount:default:robot" {
		return fmt.Errorf("the review is %v: %w", review, err)
	}
	return readOpenAPI(clients.Discovery())
}

func readOpenAPI(client discovery.DiscoveryInterface) error {
	document, err := client.OpenAPISchema()
	check("reading OpenAPI v2", err)
	models, err := proto.NewOpenAPIData(document)
	check("parsing OpenAPI v2", err)
	for _, it := range []struct{ model, object, refusal string }{
		{"io.k8s.api.core.v1.Pod", `{"kind": "Pod", "spec": {"overhead": {"cpu": 1}, "containers": [{"name": "a"}]}}`, ""},
		{"io.k8s.api.core.v1.Pod", `{"spec": {"containers": [{"nome": "a"}]}}`, `unknown field "nome"`},
		{"example.test.v1.Widget", `{"kind": "Widget", "metadata": {"name": "a"}, "spec": {"colour": "red"}}`, ""},
		{"example.test.v1.Widget", `{"spec": {"color": "red"}}`, `unknown field "color"`},
	} {
		var object any
		check("parsing an object", json.Unmarshal([]byte(it.object), &object))
		errs := validation.ValidateModel(object, models.LookupModel(it.model), it.model)
		if (len(errs) == 0) != (it.refusal == "") || !strings.Contains(fmt.Sprint(errs), it.refusal) {
			return fmt.Errorf("validating %s gives %v", it.object, errs)
		}
	}
	containers := models.LookupModel("io.k8s.api.core.v1.PodSpec").(*proto.Kind).Fields["containers"]
	if key := containers.GetExtensions()["x-kubernetes-patch-merge-key"]; key != "name" {
		return fmt.Errorf("containers merge by %v", key)
	}

	_, err = openapi3.NewRoot(client.OpenAPIV3()).GVSpec(schema.GroupVersion{Group: "test.example", Version: "v1"})
	check("reading OpenAPI v3", err)
	converter, err := openapi.NewTypeConverter(client.OpenAPIV3(), false)
	check("converting OpenAPI v3", err)
	typed := deployment("a")
	typed.APIVersion, typed.Kind = "apps/v1", "Deployment"
	_, err = converter.ObjectToTyped(typed)
	return err
}
