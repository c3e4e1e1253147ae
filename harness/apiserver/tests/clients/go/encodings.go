package main

import (
	"context"
	"fmt"
	"reflect"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// compareEncodings checks that an object sent as protobuf is stored just as if it were sent as JSON.
func compareEncodings(ctx context.Context, config *rest.Config, viaProtobuf client.Client) error {
	config = rest.CopyConfig(config)
	config.ContentType = runtime.ContentTypeJSON
	viaJSON, err := client.New(config, client.Options{})
	if err != nil {
		return err
	}
	renewed := metav1.NewMicroTime(time.Unix(1_700_000_000, 123_456_000))
	for _, object := range []client.Object{
		deployment("encoded"),
		&corev1.Secret{ObjectMeta: named("encoded"), Data: map[string][]byte{"a": {0, 255}, "empty": {}}},
		&coordinationv1.Lease{ObjectMeta: named("encoded"), Spec: coordinationv1.LeaseSpec{RenewTime: &renewed}},
		&appsv1.ControllerRevision{ObjectMeta: named("encoded"), Data: runtime.RawExtension{Raw: []byte(`{"a":[1]}`)}},
		&corev1.Event{ObjectMeta: named("encoded"), FirstTimestamp: metav1.Unix(1_700_000_000, 0), Count: -1},
	} {
		var stored [2]client.Object
		for index, sender := range []client.Client{viaProtobuf, viaJSON} {
			stored[index] = object.DeepCopyObject().(client.Object)
			if err := sender.Create(ctx, stored[index], client.DryRunAll); err != nil {
				return err
			}
			stored[index].SetUID("")
			stored[index].SetCreationTimestamp(metav1.Time{})
			stored[index].GetManagedFields()[0].Time = nil
		}
		if !reflect.DeepEqual(stored[0], stored[1]) {
			return fmt.Errorf("as protobuf: %v\nas JSON: %v", stored[0], stored[1])
		}
	}
	return nil
}

func deployment(name string) *appsv1.Deployment {
	labels := map[string]string{"app": name}
	probe := func(port intstr.IntOrString) *corev1.Probe {
		return &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Port: port}}}
	}
	return &appsv1.Deployment{ObjectMeta: named(name), Spec: appsv1.DeploymentSpec{
		Selector:             &metav1.LabelSelector{MatchLabels: labels},
		RevisionHistoryLimit: new(int32),
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{
			AutomountServiceAccountToken: new(bool),
			SecurityContext:              &corev1.PodSecurityContext{SupplementalGroups: []int64{1, 70_000}},
			Volumes: []corev1.Volume{
				{Name: "scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
			},
			Containers: []corev1.Container{{
				Name: "main", Image: "image:1", Args: []string{"", "é"},
				LivenessProbe: probe(intstr.FromInt32(80)), ReadinessProbe: probe(intstr.FromString("http")),
				Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{"cpu": resource.MustParse("250m")}},
			}},
		}},
	}}
}
